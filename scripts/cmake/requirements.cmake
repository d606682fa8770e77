# Finds the libraries. Whatever is missing or too old stops the build here, with the way out, and not minutes
# later in the compiler.

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "bellfit needs g++ 12 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
          "Install a later one (apt install g++-12), and configure an empty build folder with CXX=g++-12.")
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  message(FATAL_ERROR "bellfit needs clang 14 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
          "Install g++ 12 or later, and configure an empty build folder with CXX=g++.")
endif()

set(missing_packages "")
macro(bellfit_need variable package)
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(OpenMP QUIET COMPONENTS CXX)
bellfit_need(OpenMP_CXX_FOUND libomp-dev)
find_package(CLI11 QUIET)
bellfit_need(CLI11_FOUND libcli11-dev)
find_package(fmt QUIET)
bellfit_need(fmt_FOUND libfmt-dev)
find_package(nlohmann_json QUIET)
bellfit_need(nlohmann_json_FOUND nlohmann-json3-dev)
find_package(ZLIB QUIET)
bellfit_need(ZLIB_FOUND zlib1g-dev)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
bellfit_need(RANDOM123_INCLUDE_DIR librandom123-dev)
# Only its headers, so that the program needs no further library where it runs.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h)
bellfit_need(TOMLPLUSPLUS_INCLUDE_DIR libtomlplusplus-dev)
if(NOT BELLFIT_CUDA)
  find_path(BELLFIT_THRUST thrust/version.h)
  bellfit_need(BELLFIT_THRUST libthrust-dev)
endif()
if(BELLFIT_TESTS)
  find_package(doctest QUIET)
  bellfit_need(doctest_FOUND doctest-dev)
endif()
if(BELLFIT_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  bellfit_need(Python_FOUND python3-dev)
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "bellfit needs packages that are not installed. On Debian and Ubuntu:\n"
          "  sudo apt install ${names}\n"
          "Elsewhere, install their counterparts, and name their prefix in CMAKE_PREFIX_PATH.")
endif()
if(fmt_VERSION VERSION_LESS 9)
  message(FATAL_ERROR "bellfit needs fmt 9 or later, but ${fmt_DIR} has ${fmt_VERSION}. Debian 12 and Ubuntu 24.04 "
          "have it. Elsewhere, install it from conda-forge or from its source, and configure an empty build "
          "folder with its prefix in CMAKE_PREFIX_PATH.")
endif()
