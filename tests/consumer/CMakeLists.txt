# It sees nothing of the project but the library's target, as another project's program would.
add_executable(bellfit_consumer consumer.cc)
set_target_properties(bellfit_consumer PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(bellfit_consumer PRIVATE bellfit::bellfit)

add_test(NAME consumer_cpu COMMAND bellfit_consumer cpu)
add_test(NAME consumer_gpu COMMAND bellfit_consumer cuda:0)
set_tests_properties(consumer_gpu PROPERTIES SKIP_RETURN_CODE 77)
