target_sources(bellfit PRIVATE architectures.cpp cpu_threads.cpp device.cpp guards.cpp kernel_cache.cpp workers.cpp)

if(BELLFIT_CUDA)
  target_sources(bellfit PRIVATE cuda_copy.cpp cuda_runtime.cpp kernel_compiler.cpp loaded_kernel.cpp)
  target_link_libraries(bellfit PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  list(JOIN CMAKE_CUDA_ARCHITECTURES , architectures)
  target_compile_definitions(bellfit PRIVATE BELLFIT_CUDA_ARCHITECTURES="${architectures}"
                             BELLFIT_NVRTC_NAME="libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}"
                             BELLFIT_NVRTC_FOLDER="${CUDAToolkit_LIBRARY_DIR}")
else()
  target_sources(bellfit PRIVATE no_gpu_runtime.cpp)
endif()
