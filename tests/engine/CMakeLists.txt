target_sources(bellfit_tests PRIVATE
  batches_test.cpp
  collinear_test.cpp
  derivatives_test.cpp
  fit_test.cpp
  harness.cpp
  problems.cpp
  simulate_test.cpp
  status_test.cpp
  steps_test.cpp
  values_test.cpp
)
