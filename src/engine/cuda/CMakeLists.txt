add_library(bellfit_cuda OBJECT ${operations} system.cu)
target_link_libraries(bellfit_cuda PRIVATE bellfit_settings)
target_compile_definitions(bellfit_cuda PRIVATE THRUST_FORCE_64_BIT_OFFSET_TYPE)
target_sources(bellfit PRIVATE $<TARGET_OBJECTS:bellfit_cuda>)
# CMake before 3.25.2 knows no flag for CUDA C++20, and fails if it is asked for. bellfit_settings passes the flag.
set_property(TARGET bellfit_cuda PROPERTY CXX_STANDARD)
