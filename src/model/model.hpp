#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/model_options.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// What a model must know of the events.
struct Observables {
  std::vector<std::string> names;
  std::vector<Interval> window;  ///< one per name, or empty
  bool errors = false;
  bool correlations = false;
  Weighting weighting = Weighting::kNone;
};

struct Model {
  std::shared_ptr<const Layout> layout;
  std::vector<std::string> labels;           ///< one per component
  std::vector<std::string> parameter_names;  ///< one per parameter, the hidden last fraction included
};

/// The model that the options describe; for a range of counts, the largest. Throws InputError.
Model make_model(const ModelOptions& options, const Observables& observables);

}  // namespace bellfit::model
