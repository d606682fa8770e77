target_sources(bellfit PRIVATE option_text.cpp)
