#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Puts --tie and --covariance into the model's rules. Parameters of one kind that are tied as equal get one
/// leader, and any other tie is a formula. Throws InputError, also for ties that form a circle.
void read_ties(const Spec& spec, const Observables& observables, Model& model);

}  // namespace bellfit::model
