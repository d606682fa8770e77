target_sources(bellfit PRIVATE catalogue.cpp)
include(options.cmake)
