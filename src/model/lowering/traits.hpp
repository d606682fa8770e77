#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Fills in Layout::traits, but for the starts. A parameter that differs from event to event loses its role,
/// since it has no one value to go by.
void describe_traits(const Model& model, Layout& layout);

}  // namespace bellfit::model
