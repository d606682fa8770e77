target_sources(bellfit PRIVATE
  fit_table_file.cpp
  model_text.cpp
  parse_options.cpp
  shape_text.cpp
)
