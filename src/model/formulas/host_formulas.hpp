#pragma once

// What host code asks of a component, whatever its shape.

#include <span>
#include <vector>

#include "model/layout.hpp"

namespace bellfit::model {

struct FormulaInputs;

/// All that a density depends on but the observed values.
struct Circumstances {
  std::span<const double> parameters;          ///< the whole model's
  std::span<const Interval> extent;            ///< the window, with open ends closed at the outermost events
  std::span<const double> error_covariance{};  ///< one event's, as a packed lower triangle, or empty
  std::span<const double> covariates{};        ///< the same event's
};

FormulaInputs inputs_in(const Circumstances& circumstances);

/// The logarithm of a component's mass in a box, without the layout's gaps, up to a constant that does not
/// depend on the box; so the difference from that of the window is the logarithm of its share of the
/// component's events. The box must be closed where the component ends at the events. A Gaussian that is
/// bounded in more than two columns is taken to have no correlations.
double log_mass_in(std::span<const Interval> box, const Layout& layout, int component,
                   const Circumstances& circumstances);

/// The factor on each component's amplitude from fractions that depend on covariates; else 1.
std::vector<double> inner_shares_of(const Layout& layout, const Circumstances& circumstances);

/// A component that is negative in a part of the window, or kNone.
int negative_component(const Layout& layout, const Circumstances& circumstances);

/// The parameters that are not fixed and move a step of the density.
std::vector<int> parameters_at_steps(const Layout& layout, const Circumstances& circumstances);

}  // namespace bellfit::model
