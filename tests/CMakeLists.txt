find_package(doctest REQUIRED)

add_executable(bellfit_tests main.cpp)
target_include_directories(bellfit_tests PRIVATE .)
target_link_libraries(bellfit_tests PRIVATE
  bellfit bellfit_settings doctest::doctest nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_definitions(bellfit_tests PRIVATE
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  BELLFIT_DATA_DIR="${PROJECT_SOURCE_DIR}/data")
# The tests spend their time in the library, and compile much faster without the full optimiser.
target_compile_options(bellfit_tests PRIVATE $<$<CONFIG:Release>:-Og>)
target_compile_definitions(bellfit_tests PRIVATE BELLFIT_PROGRAM="$<TARGET_FILE:bellfit_cli>")
add_dependencies(bellfit_tests bellfit_cli)

foreach(folder support text device math model engine inference table plot cli consumer)
  add_subdirectory(${folder})
endforeach()
bellfit_compile_by_folder(bellfit_tests)

add_test(NAME cpu COMMAND bellfit_tests --test-suite-exclude=gpu)
add_test(NAME gpu COMMAND bellfit_tests --test-suite=gpu)
set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 \\|")
