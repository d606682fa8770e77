target_sources(bellfit PRIVATE
  devices.cpp
  eval.cpp
  eval_jointly.cpp
  files.cpp
  fit.cpp
  fit_report.cpp
  group_finder.cpp
  members.cpp
  parameter_columns.cpp
  scan.cpp
  search.cpp
  shapes.cpp
  simulation.cpp
  true_from.cpp
)
