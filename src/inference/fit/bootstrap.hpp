#pragma once

#include "inference/fit/fitter.hpp"
#include "inference/fit/refitter.hpp"

namespace bellfit::inference {

/// Refits replicas of the data from the best fit. Each event counts a Poisson(1) number of times in a
/// replica, and each constraint's centre scatters by its deviation, as it is a measurement too.
class Bootstrap {
 public:
  /// Both must outlive it. Throws InputError.
  Bootstrap(Session& session, const Fitter& fitter);

  Cost cost_of_a_fit() const;
  /// Fills in Fits::bootstrap for consecutive fits, of which the back end holds the events.
  void run(engine::Backend& backend, engine::Range chunk, Fits& fits) const;

 private:
  struct Original {
    JointBatch samples;
    FitPoint point;
  };

  Cost cost_of_a_replica(double rows, double groups) const;
  std::vector<Original> originals_of(engine::Range chunk, const Fits& fits) const;
  std::vector<double> draw_shifts(engine::Range chunk, engine::Range replicas) const;
  /// [shown quantity][row][replica]
  Matrix refit_replicas(engine::Backend& backend, engine::Range chunk, std::span<const Original> originals,
                        std::span<double> failures) const;

  Session& session_;
  const Fitter& fitter_;
  std::int64_t replicas_;
  std::vector<int> shown_;
  std::shared_ptr<const Refitter> refitter_;
};

}  // namespace bellfit::inference
