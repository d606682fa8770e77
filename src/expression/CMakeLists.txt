target_sources(bellfit PRIVATE
  cuda_text.cpp
  derive.cpp
  graph.cpp
  lanes.cpp
  parse.cpp
  rewrite.cpp
  scanner.cpp
  tape.cpp
  vector_tape.cpp
)
