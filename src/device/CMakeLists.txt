target_sources(bellfit PRIVATE device.cpp guards.cpp workers.cpp)

if(BELLFIT_CUDA)
  target_sources(bellfit PRIVATE cuda_copy.cpp cuda_runtime.cpp)
  target_link_libraries(bellfit PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(bellfit PRIVATE no_gpu_runtime.cpp)
endif()
