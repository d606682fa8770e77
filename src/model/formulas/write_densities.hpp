#pragma once

#include "model/model.hpp"
#include "model/table_writer.hpp"

namespace bellfit::model {

/// Writes the DensityPrograms and the starts of a model of formulas, and makes room for them in a set's
/// constants. All else in the layout must be complete.
void write_densities(const Model& model, Layout& layout, TableWriter& tables);

}  // namespace bellfit::model
