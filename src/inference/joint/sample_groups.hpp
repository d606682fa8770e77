#pragma once

#include "bellfit/events.hpp"
#include "model/joint/sample_keys.hpp"

namespace bellfit::inference {

/// How the groups of some events, which are then samples, form joint fits.
struct SampleGroups {
  model::SampleKeys keys;
  std::vector<std::int64_t> first_samples{0};  ///< of each fit, and then the end
  std::vector<int> key_of_sample{};

  std::int64_t fit_count() const { return std::ssize(first_samples) - 1; }
  double samples_per_fit() const;
};

/// For events that have samples and `group_starts`. With `has_efficiency`, a fit that lacks the passing or
/// the failing sample gets an empty one. Throws InputError.
SampleGroups find_samples(Events& events, bool has_efficiency);

}  // namespace bellfit::inference
