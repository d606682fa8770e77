#pragma once

// Pearson's chi-square of one group's events against a fitted model. docs/plots.md describes the method.

#include <span>

#include "inference/run/group_view.hpp"
#include "math/portable.hpp"
#include "model/layout.hpp"

namespace bellfit::inference {

inline constexpr int kMostGoodnessColumns = 2;

/// NaN where there are too few events, or where the parameters are no model.
struct GoodnessOfFit {
  double chi2 = math::kNaN;
  double ndf = math::kNaN;
  double p_value = math::kNaN;
};

/// `parameters` are the best fit to these events, one for each of the layout's parameters; those that a bound
/// has made meaningless may be NaN. Uses one thread, and may be called from many.
GoodnessOfFit goodness_of_fit(const model::Layout& layout, const GroupView& events,
                              std::span<const double> parameters);

/// The chance of a chi-square variable being above `chi2`.
double chi_square_tail(double chi2, int ndf);

}  // namespace bellfit::inference
