target_sources(bellfit PRIVATE
  catalogue.cpp
  convolution.cpp
  convolution_start.cpp
  keyed_names.cpp
  model.cpp
  name_patterns.cpp
  templates.cpp
  user_shape.cpp
)
add_subdirectory(formulas)
add_subdirectory(joint)
add_subdirectory(kernels)
add_subdirectory(library)
add_subdirectory(lowering)
