target_sources(bellfit PRIVATE joint_model.cpp kinships.cpp sample_keys.cpp sample_options.cpp)
