target_sources(bellfit PRIVATE
  messages.cpp
  number_text.cpp
  option_text.cpp
)
