#pragma once

#include "inference/fit/fitter.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// The fits without the signal. They are the only ones of a search that look for their starts.
class BackgroundFitter {
 public:
  /// Both must outlive the fitter. Throws InputError.
  BackgroundFitter(const Session& session, const SearchPlan& plan);

  Cost cost_of_a_fit() const;
  std::vector<Background> fit(engine::Backend& backend, engine::Range fits, int threads) const;

 private:
  void confirm(engine::Backend& backend, std::span<Background> backgrounds) const;

  const Session& session_;
  const SearchPlan& plan_;
  Fitter fitter_;
};

}  // namespace bellfit::inference
