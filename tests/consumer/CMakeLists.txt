# Another project's program, which knows only C++. The tests build it in this tree, and against an installed one.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(NOT TARGET bellfit::bellfit)
  find_package(bellfit 0.1 REQUIRED)
endif()
add_executable(bellfit_consumer consumer.cc)
target_link_libraries(bellfit_consumer PRIVATE bellfit::bellfit)

foreach(source IN LISTS EXAMPLES)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bellfit::bellfit)
endforeach()
