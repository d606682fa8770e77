add_executable(bellfit_mpi main.cpp)
set_target_properties(bellfit_mpi PROPERTIES OUTPUT_NAME bellfit-mpi LINKER_LANGUAGE CXX)
target_link_libraries(bellfit_mpi PRIVATE bellfit_program MPI::MPI_CXX)
