#pragma once

// The fits of a batch of toys.

#include "inference/search/hypothesis.hpp"

namespace bellfit::inference {

/// A strength that is tested at one stop.
struct Tested {
  std::size_t stop;  ///< among those of the ToyFits
  double strength;
  bool is_observed;        ///< or for a band
  bool is_fitted = false;  ///< on the data
  FitPoint point{};        ///< the data's best with that strength
  double q = math::kNaN;   ///< the data's
};

/// What ranks data sets for a p-value. For an excess it is the significance. A deficit goes by the slope of
/// log L at no signal, times the strength's error: that is the same with many events, and needs no negative
/// yield.
double rank_of(double gain, double slope, const Stop& stop);

/// [stop or test][toy]; NaN where a fit has failed.
struct ToyResults {
  Matrix ranks;
  Matrix q;
  /// Of the toy's likelihood at the tested point to that at the background's. For a band, the toy stands for
  /// data that might have been, and so the other parameters are its own best ones on both sides.
  Matrix log_ratios;
};

/// Draws these toys into the back end, and fits them. The stops are of one fit, for whose samples `model`
/// stands.
ToyResults fit_toys(engine::Backend& backend, const SearchPlan& plan, const Profiles& model,
                    const Hypothesis& truth, engine::Range toys, std::span<const Stop* const> stops,
                    std::span<const Tested> tests);

}  // namespace bellfit::inference
