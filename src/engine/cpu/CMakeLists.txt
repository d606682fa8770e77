# A source's language is set per directory, so here the .cu files are plain C++.
set_source_files_properties(${operations} PROPERTIES LANGUAGE CXX)
add_library(bellfit_cpu OBJECT ${operations})
target_link_libraries(bellfit_cpu PRIVATE bellfit_settings)
target_compile_definitions(bellfit_cpu PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)

# One binary must hold only one version of Thrust, so with CUDA this is the toolkit's too.
if(BELLFIT_CUDA)
  find_path(BELLFIT_TOOLKIT_THRUST thrust/version.h PATHS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl
            NO_DEFAULT_PATH REQUIRED)
  target_include_directories(bellfit_cpu SYSTEM PRIVATE ${BELLFIT_TOOLKIT_THRUST})
else()
  find_path(BELLFIT_THRUST thrust/version.h REQUIRED)
  target_include_directories(bellfit_cpu SYSTEM PRIVATE ${BELLFIT_THRUST})
endif()
target_sources(bellfit PRIVATE $<TARGET_OBJECTS:bellfit_cpu>)
