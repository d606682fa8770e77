#pragma once

// Rough costs, in seconds of one CPU core. They choose the device and the size of chunks, never a result.

#include <cstdint>

#include "bellfit/options.hpp"
#include "engine/batches.hpp"

namespace bellfit::inference {

/// Of one parameter set on a group of that many events, with derivatives up to `order`.
double seconds_to_score(const model::Layout& layout, double events, int order);
double seconds_to_fit(const model::Layout& layout, const engine::FitPlan& plan, double events);
double seconds_to_draw(const model::Layout& layout, double events);
/// How long a GPU takes over the slowest fit of a batch, however few there are.
double gpu_wait_to_fit(const model::Layout& layout);
/// An H100's fused multiply-adds per second in double precision.
inline constexpr double kReferenceGpuRate = 16.5e12;
bool is_worth_a_gpu(double seconds, double gpu_wait, double double_rate = kReferenceGpuRate);
/// Whether such a job on a GPU gets a generated pass. Any does if $BELLFIT_ALWAYS_COMPILE is set and not
/// empty.
bool pays_for_compiling(double seconds, bool is_one_of_many);

/// What one item of a job takes, or what a chunk of them may take.
struct Cost {
  double seconds = 0;
  double cells = 0;  ///< numbers that come back to the host
  double drawn = 0;  ///< numbers that are drawn on the device
  double fits = 0;
  double gpu_wait = 0;  ///< which the items of a chunk share

  /// Adds further work on the same item.
  Cost& operator+=(const Cost& more);
  /// How many such items this budget pays for; at least one.
  std::int64_t pays_for(const Cost& item) const;
};

/// What a chunk may take. A GPU needs large chunks to be busy; on the CPU small ones keep the progress
/// moving.
Cost chunk_budget(bool on_gpu);

}  // namespace bellfit::inference
