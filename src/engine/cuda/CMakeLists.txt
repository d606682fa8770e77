add_library(bellfit_cuda OBJECT ${operations} system.cu)
target_link_libraries(bellfit_cuda PRIVATE bellfit_settings)
target_compile_definitions(bellfit_cuda PRIVATE THRUST_FORCE_64_BIT_OFFSET_TYPE)
target_sources(bellfit PRIVATE $<TARGET_OBJECTS:bellfit_cuda>)

# CMake knows nvcc's flag for C++20 only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set_target_properties(bellfit_cuda PROPERTIES CUDA_STANDARD 20)
