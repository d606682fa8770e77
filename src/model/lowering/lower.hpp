#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// The model's layout with all that follows from its rules: variables, fixed values, constraints, kinds, and
/// the program of its formulas. Throws InputError.
std::shared_ptr<const Layout> lower(const Model& model);

}  // namespace bellfit::model
