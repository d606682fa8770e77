# The model's text and options.
target_sources(bellfit PRIVATE model.cpp model_text.cpp rules.cpp variables.cpp)
