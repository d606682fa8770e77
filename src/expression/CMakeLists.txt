target_sources(bellfit PRIVATE
  derive.cpp
  graph.cpp
  parse.cpp
  scanner.cpp
  tape.cpp
  vector_tape.cpp
)
