# Defines `bellfit_settings`: what each of the project's own sources is compiled with.

# Without contraction, every instruction set that is chosen at run time gives the same bits.
set(host_flags -Wall -Wextra -fno-trapping-math -fno-math-errno -ffp-contract=off ${OpenMP_CXX_FLAGS})
set(nvcc_flags --expt-relaxed-constexpr)
if(BELLFIT_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND nvcc_flags -Werror=all-warnings $<$<CONFIG:Release>:-DBELLFIT_CHECK_KNOWN_STEPS>)
endif()
if(BELLFIT_SANITIZE)
  set(sanitizers -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=undefined)
  list(APPEND host_flags ${sanitizers} -fno-omit-frame-pointer)
endif()
list(TRANSFORM host_flags PREPEND -Xcompiler= OUTPUT_VARIABLE forwarded_flags)

add_library(bellfit_settings INTERFACE)
target_include_directories(bellfit_settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(bellfit_settings SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_definitions(bellfit_settings INTERFACE BELLFIT_VERSION="${PROJECT_VERSION}")
target_compile_options(bellfit_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags};${forwarded_flags}>")
target_link_options(bellfit_settings INTERFACE ${sanitizers})
target_link_libraries(bellfit_settings INTERFACE fmt::fmt-header-only OpenMP::OpenMP_CXX Threads::Threads)
