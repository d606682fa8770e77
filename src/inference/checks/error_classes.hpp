#pragma once

#include <span>
#include <vector>

#include "inference/run/group_view.hpp"

namespace bellfit::inference {

/// Events whose measurement errors and covariates are alike.
struct ErrorClass {
  double share = 1;                  ///< of the group's weight
  std::vector<double> covariance;    ///< their mean, as a packed lower triangle; empty without errors
  std::vector<double> covariates{};  ///< their means
};

/// A few classes that stand for the errors of all events, or one class if they have none. A random sample of
/// that size would miss the rare large errors that fill the tails. `narrowest` is the least intrinsic width
/// in each column: errors that are far below it need not be told apart.
std::vector<ErrorClass> classify_errors(const GroupView& events, std::span<const double> narrowest);

}  // namespace bellfit::inference
