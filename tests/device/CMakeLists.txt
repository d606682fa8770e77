target_sources(bellfit_tests PRIVATE guards_test.cpp kernel_cache_test.cpp machine_test.cpp workers_test.cpp)

# The program exports its symbols, as one that loads plug-ins does, so that both see one current device.
add_library(bellfit_test_plugin MODULE plugin.cpp)
target_link_libraries(bellfit_test_plugin PRIVATE bellfit bellfit_settings)
target_link_options(bellfit_test_plugin PRIVATE LINKER:--no-undefined)
add_dependencies(bellfit_tests bellfit_test_plugin)
target_compile_definitions(bellfit_tests PRIVATE BELLFIT_PLUGIN="$<TARGET_FILE:bellfit_test_plugin>")
set_target_properties(bellfit_tests PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(bellfit_tests PRIVATE ${CMAKE_DL_LIBS})
