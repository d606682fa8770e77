target_sources(bellfit_tests PRIVATE language_test.cpp random_test.cpp)
