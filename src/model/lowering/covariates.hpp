#pragma once

// Ties to covariates. A parameter that differs from event to event has no value of its own. Its formula
// becomes a part of its component's density, which borrows the parameters that the formula needs.

#include "model/lowering/flatten.hpp"

namespace bellfit::model {

/// Marks such parameters, and returns what they need. If the model was flattened with just that, it also
/// fills in the borrowed parameters and Form::own_terms. Throws InputError.
Provisions resolve_covariates(Model& model, const Provisions& given);

/// A covariate is held fixed while a density is normalised. So a density that depends on one which was
/// computed from its own columns would be no density; this throws InputError.
void check_covariate_sources(Model& model, const Observables& observables);

}  // namespace bellfit::model
