#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/model_options.hpp"
#include "model/layout.hpp"
#include "model/rules.hpp"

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
  std::vector<Rule> rules;                   ///< one per parameter
  std::optional<int> count;                  ///< which of a range's counts this is

  std::span<const std::string> visible_names() const {
    return std::span(parameter_names).first(layout->visible_count());
  }
  /// The visible parameters that are neither fixed nor tied to another, in the order of their variables.
  std::vector<int> free_parameters() const;
  /// The place of a visible parameter. `context` starts the InputError if there is none.
  int find(std::string_view name, std::string_view context) const;
};

/// The model that the options describe, or one for each count of a range, smallest first. Throws InputError.
std::vector<Model> make_models(const ModelOptions& options, const Observables& observables);

/// The model that the options describe; for a range of counts, the largest. Throws InputError.
Model make_model(const ModelOptions& options, const Observables& observables);

/// Whether every column is bounded at both ends.
bool has_closed_window(const Layout& layout);

/// The model's layout with these parameters, and those tied to them, no longer variables: for a refit, whose
/// sets give their values.
std::shared_ptr<const Layout> layout_fixing(const Model& model, std::span<const int> parameters);

}  // namespace bellfit::model
