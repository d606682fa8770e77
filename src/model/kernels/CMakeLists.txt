target_sources(bellfit PRIVATE kernel_text.cpp traced_pass.cpp)
