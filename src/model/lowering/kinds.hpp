#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Fills in Identity::kind: which Gaussians of one sum the model's rules do not tell apart.
void assign_kinds(const Model& model, Layout& layout);

}  // namespace bellfit::model
