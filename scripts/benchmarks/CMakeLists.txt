add_library(bellfit_benchmark MODULE EXCLUDE_FROM_ALL shim.cpp)
target_link_libraries(bellfit_benchmark PRIVATE bellfit bellfit_settings)
set_target_properties(bellfit_benchmark PROPERTIES LINKER_LANGUAGE CXX)
# PyTorch and JAX bring their own CUDA runtime, Thrust and CUB, which must not be mixed with ours.
target_link_options(bellfit_benchmark PRIVATE LINKER:--exclude-libs,ALL)
