target_sources(bellfit PRIVATE integral_text.cpp kernel_text.cpp set_text.cpp traced_pass.cpp)
