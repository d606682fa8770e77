target_sources(bellfit_tests PRIVATE goodness_of_fit_test.cpp numbers_test.cpp plots_test.cpp samples.cpp)
add_test(NAME tutorials COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-tutorials $<TARGET_FILE:bellfit_cli>)
