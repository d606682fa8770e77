target_sources(bellfit_tests PRIVATE lanes_test.cpp language_test.cpp random_test.cpp)
