target_sources(bellfit_tests PRIVATE
  after_fit_test.cpp
  bins_test.cpp
  cluster_test.cpp
  convolution_test.cpp
  covariates_test.cpp
  earlier_fit_test.cpp
  gaps_test.cpp
  images_test.cpp
  joint_test.cpp
  likelihood_test.cpp
  limits_test.cpp
  nested_test.cpp
  optional_test.cpp
  own_shapes_test.cpp
  search_test.cpp
  shapes_test.cpp
  simulation_test.cpp
  spans_test.cpp
  ties_test.cpp
  trust_test.cpp
  work_test.cpp
)
if(BELLFIT_CUDA)
  target_link_libraries(bellfit_tests PRIVATE CUDA::cudart_static)
  target_compile_definitions(bellfit_tests PRIVATE BELLFIT_HAS_CUDA)
endif()
