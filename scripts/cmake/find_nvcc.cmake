# Decides whether to build for CUDA.

find_program(BELLFIT_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
string(COMPARE NOTEQUAL "${BELLFIT_NVCC}" BELLFIT_NVCC-NOTFOUND nvcc_found)
option(BELLFIT_CUDA "Build the CUDA back end" ${nvcc_found})
if(NOT BELLFIT_CUDA)
  message(STATUS "bellfit: CPU only; -DBELLFIT_CUDA=ON adds the GPU if the CUDA Toolkit is installed")
elseif(NOT nvcc_found)
  message(FATAL_ERROR "BELLFIT_CUDA needs nvcc: set CUDACXX to its path, or configure with -DBELLFIT_CUDA=OFF")
endif()
