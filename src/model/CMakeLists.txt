target_sources(bellfit PRIVATE
  catalogue.cpp
  derived.cpp
  earlier_values.cpp
  flatten.cpp
  kinds.cpp
  lower.cpp
  mass_formulas.cpp
  model.cpp
  name_patterns.cpp
  program.cpp
  rules.cpp
  ties.cpp
  window.cpp
)
