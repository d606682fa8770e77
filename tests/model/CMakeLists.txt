target_sources(bellfit_tests PRIVATE kernels_test.cpp options_test.cpp)
