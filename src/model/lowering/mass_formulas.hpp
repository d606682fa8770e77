#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// A component's expected events with one column between two values, whatever the window and the gaps of that
/// column, as a formula in the model's graph. Throws InputError if it has none.
expression::Symbol events_between(Model& model, int component, int column, expression::Symbol lo,
                                  expression::Symbol hi);

}  // namespace bellfit::model
