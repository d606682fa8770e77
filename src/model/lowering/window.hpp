#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Fills in the layout's window, bounds and segments. Throws InputError.
void set_window(Layout& layout, const Observables& observables);

}  // namespace bellfit::model
