#pragma once

// The fits of a search that look for their starts, as `fit` does. All others climb from one of these.

#include "inference/fit/fitter.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {

class FreshFitter {
 public:
  /// The session and the plan must outlive the fitter. Throws InputError.
  FreshFitter(const Session& session, const SearchPlan& plan, const model::Spec& spec);

  Cost cost_of_a_fit() const;
  Fits fit(engine::Backend& backend, engine::Range fits, int threads) const;
  /// In the search's model, of the fit whose rows begin at `first`, at that point of the grid.
  FitPoint point_of(const Fits& found, std::int64_t first, const JointBatch& samples,
                    std::int64_t point) const;

 private:
  const Session& session_;
  const SearchPlan& plan_;
  Fitter fitter_;
};

/// Whether the background has peaks or formulas that are free to move. They may take the signal's place in
/// the fit without it, and then do not give that up in a climb.
bool has_rival_maxima(const SearchPlan& plan);

/// For each stop, the maximum with the signal that `fit` finds; empty if it finds none.
std::vector<FitPoint> fit_afresh(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                                 std::span<const Stop* const> stops, int threads);

}  // namespace bellfit::inference
