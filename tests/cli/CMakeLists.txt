target_sources(bellfit_tests PRIVATE commands_test.cpp program.cpp usage_test.cpp)
