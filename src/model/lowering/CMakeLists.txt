target_sources(bellfit PRIVATE
  covariates.cpp
  derived.cpp
  earlier_values.cpp
  factors.cpp
  flatten.cpp
  kinds.cpp
  lower.cpp
  mass_formulas.cpp
  program.cpp
  rules.cpp
  ties.cpp
  traits.cpp
  window.cpp
)
