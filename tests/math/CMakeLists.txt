target_sources(bellfit_tests PRIVATE draw_test.cpp elementary_test.cpp normal_test.cpp)
