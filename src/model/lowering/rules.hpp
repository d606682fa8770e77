#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Puts limits, fixes, starts and constraints into the rules of a model that has its ties. A name that only a
/// larger model of the range has is passed over. Throws InputError.
void read_rules(const Spec& spec, const Observables& observables, Model& model);

}  // namespace bellfit::model
