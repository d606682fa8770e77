#pragma once

// Ties to covariates. A parameter that differs from event to event has no value of its own. Its formula
// becomes a part of its component's density, which borrows the parameters that the formula needs.

#include "model/flatten.hpp"

namespace bellfit::model {

/// Marks such parameters, and returns what they need. If the model was flattened with just that, it also
/// fills in the borrowed parameters and Form::own_terms. Throws InputError.
Provisions resolve_covariates(Model& model, const Provisions& given);

}  // namespace bellfit::model
