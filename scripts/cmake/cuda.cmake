# Decides whether to build for CUDA, and for which GPUs.

find_program(BELLFIT_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
string(COMPARE NOTEQUAL "${BELLFIT_NVCC}" BELLFIT_NVCC-NOTFOUND nvcc_found)
option(BELLFIT_CUDA "Build the CUDA back end" ${nvcc_found})
if(NOT BELLFIT_CUDA)
  message(STATUS "bellfit: CPU only; -DBELLFIT_CUDA=ON adds the GPU if the CUDA Toolkit is installed")
  return()
endif()
if(NOT nvcc_found)
  message(FATAL_ERROR "BELLFIT_CUDA needs nvcc: set CUDACXX to its path, or configure with -DBELLFIT_CUDA=OFF")
endif()

# CMake's own "native" is an error on a machine with no GPU, such as a cluster's login node.
function(bellfit_default_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE listing RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" listing "${listing}")
  string(REGEX MATCHALL "[0-9]+" architectures "${listing}")
  list(REMOVE_DUPLICATES architectures)
  if(failed OR NOT architectures)
    # The oldest that CUDA 13 builds for. The driver compiles its PTX for any later GPU.
    set(architectures 75)
  endif()
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  bellfit_default_architectures(CMAKE_CUDA_ARCHITECTURES)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${BELLFIT_NVCC})
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
# CMake knows nvcc's flag for C++20 only from 3.25.2.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit REQUIRED)
message(STATUS "bellfit: CUDA ${CUDAToolkit_VERSION} for architectures ${CMAKE_CUDA_ARCHITECTURES}")
