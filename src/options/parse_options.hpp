#pragma once

// From the texts of the public options to types. The model and the engine read no option's text, except for
// the expressions, whose names only a model or a table can resolve. select/selection_text.hpp does the same
// for the options that choose events. Each function throws InputError.

#include <span>
#include <string>
#include <vector>

#include "bellfit/options.hpp"
#include "bellfit/simulation.hpp"
#include "model/spec.hpp"

namespace bellfit::options {

/// Also reads the tables that `@FIT.csv` names.
model::Spec parse_model(const ModelOptions& options, const Observer& observer = {});
/// The paths of those tables.
std::vector<std::string> tables_named_by(const ModelOptions& options);

std::vector<Formula> parse_derived(const FitOptions& options);
std::vector<GridAxis> parse_axes(const ScanOptions& options);
std::vector<GridAxis> parse_axes(const SearchOptions& options);
/// The last for a name counts.
std::vector<NamedValue> parse_truth(const SimulationOptions& options);

}  // namespace bellfit::options
