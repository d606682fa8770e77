#pragma once

#include "inference/search/fresh_fits.hpp"

namespace bellfit::inference {

/// The fits without the signal.
class BackgroundFitter {
 public:
  /// Both must outlive the fitter. Throws InputError.
  BackgroundFitter(const Session& session, const SearchPlan& plan);

  Cost cost_of_a_fit() const { return fitter_.cost_of_a_fit(); }
  std::vector<Background> fit(engine::Backend& backend, engine::Range fits, int threads) const;

 private:
  void confirm(engine::Backend& backend, std::span<Background> backgrounds) const;

  const Session& session_;
  const SearchPlan& plan_;
  FreshFitter fitter_;
};

}  // namespace bellfit::inference
