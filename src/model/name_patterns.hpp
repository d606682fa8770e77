#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Whether the name stands for several: it has a `*`, and is not itself a parameter's.
bool is_pattern(std::string_view name, const Model& model);

/// The visible parameters that a name or a pattern means. Throws InputError, which `context` starts, if not
/// even the largest model of a range has one.
std::vector<int> parameters_matching(std::string_view name, const Model& model, std::string_view context);

}  // namespace bellfit::model
