target_sources(bellfit PRIVATE remote_backend.cpp server.cpp)
