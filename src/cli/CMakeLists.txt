# What bellfit and bellfit-mpi share.
add_library(bellfit_program OBJECT arguments.cpp config_file.cpp console.cpp program.cpp)
target_link_libraries(bellfit_program PUBLIC bellfit bellfit_settings PRIVATE CLI11::CLI11)
target_include_directories(bellfit_program SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})

add_executable(bellfit_cli main.cpp)
set_target_properties(bellfit_cli PROPERTIES OUTPUT_NAME bellfit LINKER_LANGUAGE CXX)
target_link_libraries(bellfit_cli PRIVATE bellfit_program)
