add_executable(bellfit_tests main.cpp)
target_include_directories(bellfit_tests PRIVATE .)
target_link_libraries(bellfit_tests PRIVATE
  bellfit bellfit_settings doctest::doctest nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_definitions(bellfit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# The tests spend their time in the library, and compile much faster without the full optimiser.
target_compile_options(bellfit_tests PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_definitions(bellfit_tests PRIVATE BELLFIT_PROGRAM="$<TARGET_FILE:bellfit_cli>")
add_dependencies(bellfit_tests bellfit_cli)

foreach(folder support text device math expression model engine inference table plot cli released consumer)
  add_subdirectory(${folder})
endforeach()
bellfit_compile_by_folder(bellfit_tests)

# Two parts, which run side by side: under the sanitizers they take minutes.
add_test(NAME cpu_inference COMMAND bellfit_tests --test-suite-exclude=gpu --source-file=*/tests/inference/*)
add_test(NAME cpu_rest COMMAND bellfit_tests --test-suite-exclude=gpu --source-file-exclude=*/tests/inference/*)
add_test(NAME gpu COMMAND bellfit_tests --test-suite=gpu)
# The tests' jobs are small, and would otherwise leave most generated passes untried.
add_test(NAME gpu_generated COMMAND bellfit_tests --test-suite=gpu --source-file=*/tests/inference/*)
set_tests_properties(gpu_generated PROPERTIES ENVIRONMENT BELLFIT_ALWAYS_COMPILE=1)
set_tests_properties(gpu gpu_generated PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 \\|")
add_test(NAME consumer_cpu COMMAND bellfit_consumer cpu)
add_test(NAME consumer_gpu COMMAND bellfit_consumer cuda:0)
set_tests_properties(consumer_gpu PROPERTIES SKIP_RETURN_CODE 77)

# Sanitised code needs its runtime in whatever loads it, which MPI's launcher, Python and a consumer lack.
if(BELLFIT_SANITIZE)
  return()
endif()
add_test(NAME tutorials COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-tutorials $<TARGET_FILE:bellfit_cli>)
add_test(NAME instruction_sets COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/instruction_sets/run $<TARGET_FILE:bellfit_cli>)
set_tests_properties(instruction_sets PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME setup COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup/run)
add_test(NAME installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed/run ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE})
if(TARGET bellfit_mpi)
  add_test(NAME mpi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpi/run ${PROJECT_BINARY_DIR})
endif()
