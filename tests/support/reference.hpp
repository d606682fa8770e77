#pragma once

// The likelihood as the manual defines it, one event at a time in long double. It shares no code with the
// library.

#include <cstdint>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "support/integrals.hpp"

namespace bellfit::test {

struct ReferenceModel {
  struct Constraint {
    int parameter;
    double mean;
    double deviation;
  };

  std::vector<std::string> shapes;
  bool extended = false;
  std::vector<Constraint> constraints = {};
};

/// Each component's shape parameters, then its amplitude, which the last lacks unless the model is extended.
using ReferenceParameters = std::vector<Real>;

struct ReferenceScore {
  Real log_likelihood = 0;
  Real scale = 0;  ///< what the promised accuracy is relative to
};

/// [event][component]: the amplitude times the normalised density.
std::vector<std::vector<Real>> reference_terms(const ReferenceModel& model,
                                               const ReferenceParameters& parameters, const Events& events,
                                               std::int64_t group = 0);

ReferenceScore reference_score(const ReferenceModel& model, const ReferenceParameters& parameters,
                               const Events& events, std::int64_t group = 0);

}  // namespace bellfit::test
