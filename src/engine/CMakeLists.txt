# The same operations are compiled once for each system, each time in its own namespace.
set(operations backend best_points evaluate events fit fit_starts items minimise plain_gauss simulate summarise
               tile_plans tiles values)
list(TRANSFORM operations REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/ops/\\1.cu")

target_sources(bellfit PRIVATE backend.cpp)
add_subdirectory(cpu)
if(BELLFIT_CUDA)
  add_subdirectory(cuda)
  target_compile_definitions(bellfit PRIVATE BELLFIT_HAS_CUDA)
endif()
