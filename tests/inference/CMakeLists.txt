target_sources(bellfit_tests PRIVATE likelihood_test.cpp simulation_test.cpp)
