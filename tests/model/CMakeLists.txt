target_sources(bellfit_tests PRIVATE options_test.cpp)
