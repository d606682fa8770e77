execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(bellfit_python NB_STATIC NB_SUPPRESS_WARNINGS module.cpp)
set_target_properties(bellfit_python PROPERTIES OUTPUT_NAME _core LINKER_LANGUAGE CXX)
target_link_libraries(bellfit_python PRIVATE bellfit_program)
# PyTorch and CuPy bring their own CUDA runtime, Thrust and CUB, which must not be mixed with ours.
target_link_options(bellfit_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  # NVIDIA's wheels for CUDA 13 and 12 put NVRTC there.
  set_target_properties(bellfit_python PROPERTIES INSTALL_RPATH "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cuda_nvrtc/lib")
  install(TARGETS bellfit_python DESTINATION bellfit)
else()
  # For PYTHONPATH=PREFIX/lib/python.
  if(BUILD_SHARED_LIBS)
    include(GNUInstallDirs)
    set_target_properties(bellfit_python PROPERTIES INSTALL_RPATH $ORIGIN/../../../${CMAKE_INSTALL_LIBDIR})
  endif()
  install(TARGETS bellfit_python DESTINATION lib/python/bellfit)
  install(DIRECTORY bellfit DESTINATION lib/python PATTERN __pycache__ EXCLUDE)
endif()
