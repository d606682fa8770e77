target_sources(bellfit_tests PRIVATE released_test.cpp)
set_source_files_properties(released_test.cpp TARGET_DIRECTORY bellfit_tests PROPERTIES
                            COMPILE_DEFINITIONS BELLFIT_RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}")
