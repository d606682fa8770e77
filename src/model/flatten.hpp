#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Turns a tree of sums into one sum of components, and adds the user's further parameters. Each parameter
/// gets its role, its name and a rule. A part of a nested sum gets a formula for its amplitude: the sum's
/// times its share.
void flatten(const Sum& sum, std::span<const NamedValue> further, Layout& layout, Model& model);

}  // namespace bellfit::model
