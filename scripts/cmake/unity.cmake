# Compiles the sources of each of a target's folders as one. Most of a small file's time goes on its headers,
# so a clean build is several times faster; in return, private names must be unique within a folder.
function(bellfit_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BELLFIT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    if(path MATCHES "^(src|tests)/([a-z]+)/[a-z_/]+\\.cpp$")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_2})
    endif()
  endforeach()
endfunction()
