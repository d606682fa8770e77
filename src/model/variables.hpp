#pragma once

#include <span>

#include "model/layout.hpp"
#include "model/rules.hpp"

namespace bellfit::model {

/// Fills in all of a layout that follows from the rules: fixed values, variables, constraints and kinds.
void assign_variables(Layout& layout, std::span<const Rule> rules);

}  // namespace bellfit::model
