target_sources(bellfit PRIVATE
  catalogue.cpp
  model.cpp
  model_text.cpp
  rules.cpp
  variables.cpp
)
