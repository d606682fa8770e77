target_sources(bellfit_tests PRIVATE
  arrow_test.cpp
  cells_test.cpp
  choosing_test.cpp
  formulas_test.cpp
  headers_test.cpp
  memory_test.cpp
  numbers_test.cpp
  output_file_test.cpp
  reading_test.cpp
  refusal_test.cpp
  round_trip_test.cpp
  writer_test.cpp
)
