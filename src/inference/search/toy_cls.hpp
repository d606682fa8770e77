#pragma once

// CLs from toys: the probability of a q at least as high as the observed one with the signal, over that
// without.
//
// Each toy counts for both, by its likelihood ratio R between the two hypotheses. With toys of the background
// alone, the probability with the signal is the mean of R over those that reach the observed q. That is far
// more precise than a count wherever that probability is small, as in the lower bands. With equally many toys
// of each hypothesis, each weighs 1 / (1 + R) without the signal and R / (1 + R) with it.

#include <span>
#include <vector>

namespace bellfit::inference {

/// Of toys that have been drawn from one hypothesis; NaN where a fit has failed.
struct Ensemble {
  std::vector<double> q;
  std::vector<double> log_ratios;

  /// The q that this share of the toys reach.
  double reached_by(double share) const;
};

/// -log CLs for that q. `with_signal` may have no toys.
double exclusion_by_toys(double q, const Ensemble& without, const Ensemble& with_signal);

/// By which q or a rank may differ between equal data sets, which few events often give.
inline constexpr double kTieTolerance = 1e-4;

}  // namespace bellfit::inference
