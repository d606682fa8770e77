target_sources(bellfit_cli PRIVATE arguments.cpp console.cpp main.cpp)
