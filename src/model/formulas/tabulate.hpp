#pragma once

#include "model/formulas/host_integrator.hpp"
#include "model/formulas/sampler.hpp"
#include "model/table_writer.hpp"

namespace bellfit::model {

/// Tabulates a factor whose integrator has just found its mass. `inputs` are the integrator's. All but about
/// 1e-5 of the mass is in the right place.
CellTable tabulate(HostIntegrator& integrator, int axis_count, FormulaInputs& inputs, TableWriter& tables);

}  // namespace bellfit::model
