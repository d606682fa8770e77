# A source's language is set per directory, so here the .cu files are plain C++.
set_source_files_properties(${operations} PROPERTIES LANGUAGE CXX)
add_library(bellfit_cpu OBJECT ${operations})
target_link_libraries(bellfit_cpu PRIVATE bellfit_settings)
target_compile_definitions(bellfit_cpu PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)

# One binary must hold only one version of Thrust, so with CUDA this is the toolkit's too.
target_include_directories(bellfit_cpu SYSTEM PRIVATE
                           $<IF:$<BOOL:${BELLFIT_CUDA}>,${BELLFIT_TOOLKIT_THRUST},${BELLFIT_THRUST}>)
target_sources(bellfit PRIVATE $<TARGET_OBJECTS:bellfit_cpu>)
