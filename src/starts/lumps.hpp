#pragma once

#include "math/problem_threads.hpp"

namespace bellfit::starts {

/// The powers of some events' offsets in one column, which tell whether they lie in two lumps. `Lumps{}` is
/// empty.
class Lumps {
 public:
  BELLFIT_HD void add(double offset, double weight) {
    for (double& sum : powers_) {
      sum += weight;
      weight *= offset;
    }
  }

  BELLFIT_HD void add_up(math::ProblemThreads threads) {
    for (double& sum : powers_) sum = threads.sum(sum);
  }

  struct Split {
    double gain = -math::kInfinity;  ///< rises with the significance
    double low = 0;                  ///< the lumps' offsets
    double high = 0;
  };
  /// The blur, kurtosis - skewness^2 - 1, is 2 for a normal and 0 for two points. The lumps are the two
  /// points that have the events' first three moments.
  BELLFIT_HD Split split() const {
    const double mean = powers_[1] / powers_[0];
    const double variance = powers_[2] / powers_[0] - mean * mean;
    if (!(variance > 0)) return {};
    const double third = powers_[3] / powers_[0] - mean * (3 * variance + mean * mean);
    const double fourth = powers_[4] / powers_[0] - mean * (4 * third + mean * (6 * variance + mean * mean));
    const double lean = third / variance;
    const double blur = (fourth / variance - lean * lean) / variance - 1;
    const double half_gap = std::sqrt(variance + lean * lean / 4);
    return {std::sqrt(powers_[0]) * (2 - blur), mean + lean / 2 - half_gap, mean + lean / 2 + half_gap};
  }

 private:
  double powers_[5];
};

}  // namespace bellfit::starts
