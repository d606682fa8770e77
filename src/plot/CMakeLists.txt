target_sources(bellfit PRIVATE
  binning.cpp
  density.cpp
  fit_curves.cpp
  fit_legend.cpp
  fit_plot.cpp
  fitted_groups.cpp
  image.cpp
  legend.cpp
  limit_plot.cpp
  numbers.cpp
  panel.cpp
  pictures.cpp
  projection.cpp
  pull_plot.cpp
  report.cpp
  scan_plot.cpp
  shading.cpp
  surface.cpp
  surface_picture.cpp
  svg.cpp
)

file(READ report/style.css style)
file(READ report/table.js table_script)
file(READ report/trends.js trends_script)
file(READ report/page.html page)
string(CONFIGURE "${page}" page @ONLY)
configure_file(report/page.hpp.in generated/report_page.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/style.css report/table.js report/trends.js report/page.html)
target_include_directories(bellfit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
