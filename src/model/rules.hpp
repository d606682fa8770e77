#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/model_options.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

/// What the options say of one parameter. Parameters that are tied agree in all but the constraint.
struct Rule {
  int leader = 0;  ///< the parameter that it is tied to, or itself
  std::optional<double> fixed;
  std::optional<double> start;
  Interval range;  ///< see Layout::limits
  std::optional<Constraint> constraint;
};

/// One rule for each of the layout's parameters, which `names` names. Options are looked up in `known`, the
/// names of a range's largest model, and passed over if this model has no such parameter. Throws InputError.
std::vector<Rule> read_rules(const ModelOptions& options, const Layout& layout,
                             std::span<const std::string> names, std::span<const std::string> known);

/// The place of a visible parameter among `names`, which end with the hidden fraction unless `extended`.
int find_parameter(std::string_view name, std::span<const std::string> names, bool extended,
                   std::string_view context);

}  // namespace bellfit::model
