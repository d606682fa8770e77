#pragma once

// What host code asks of the shapes, without seeing their mathematics.

#include <span>
#include <string>
#include <vector>

#include "model/layout.hpp"

namespace bellfit::model {

struct ParameterInfo {
  std::string name;  ///< without a label: "mean_x"
  Role role;
  int column = 0;
  int other_column = 0;
  int partner = kNone;  ///< as in Parameter, but counted from the shape's first
  int other_partner = kNone;
  bool has_natural_chart = false;
};

struct ShapeInfo {
  std::string name;
  bool is_peak;       ///< if not, it ends at the outermost events where the window is open
  bool takes_errors;  ///< whether it is defined with --errors
  bool feels_errors;  ///< whether they change its density
  bool needs_window;  ///< with both ends closed
  int most_columns;
  std::vector<ParameterInfo> (*parameters)(std::span<const std::string> columns);
};

/// Indexed by Component::shape.
std::span<const ShapeInfo> shape_catalogue();
inline constexpr int kGaussShape = 0;

/// The logarithm of a component's mass in a box, without the layout's gaps, up to a constant that does not
/// depend on the box; so the difference from that of the window is the logarithm of its share of the
/// component's events. `parameters` are the whole model's. `error_covariance` is one event's, as a packed
/// lower triangle, or empty. Shapes that are no peak need a box that is closed in every column. A Gaussian
/// that is bounded in more than two columns is taken to have no correlations.
double log_mass_in(std::span<const Interval> box, const Layout& layout, int component,
                   std::span<const double> parameters, std::span<const double> error_covariance);

}  // namespace bellfit::model
