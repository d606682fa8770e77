target_sources(bellfit_tests PRIVATE
  choosing_test.cpp
  numbers_test.cpp
  output_file_test.cpp
  reading_test.cpp
  refusal_test.cpp
  round_trip_test.cpp
  scratch.cpp
  writer_test.cpp
)
