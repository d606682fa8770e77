target_sources(bellfit PRIVATE
  binning.cpp
  density.cpp
  fit_legend.cpp
  fit_plot.cpp
  image.cpp
  legend.cpp
  limit_plot.cpp
  numbers.cpp
  panel.cpp
  projection.cpp
  pull_plot.cpp
  scan_plot.cpp
  shading.cpp
  surface.cpp
  surface_picture.cpp
  svg.cpp
)
