target_sources(bellfit_tests PRIVATE goodness_of_fit_test.cpp numbers_test.cpp plots_test.cpp samples.cpp)
