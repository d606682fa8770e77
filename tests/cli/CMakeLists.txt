target_sources(bellfit_tests PRIVATE
  bins_test.cpp
  commands_test.cpp
  config_test.cpp
  expressions_test.cpp
  joint_test.cpp
  notes_test.cpp
  outputs_test.cpp
  pictures_test.cpp
  program.cpp
  search_test.cpp
  shapes_test.cpp
  usage_test.cpp
)

# A sanitiser's runtime must be the first library that a program loads.
if(NOT BELLFIT_SANITIZE)
  add_library(bellfit_failing_sync MODULE failing_sync.cpp)
  add_dependencies(bellfit_tests bellfit_failing_sync)
  target_compile_definitions(bellfit_tests PRIVATE BELLFIT_FAILING_SYNC="$<TARGET_FILE:bellfit_failing_sync>")
endif()
