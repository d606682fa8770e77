#pragma once

#include "model/formulas/host_integrator.hpp"
#include "model/formulas/sampler.hpp"
#include "model/table_writer.hpp"

namespace bellfit::model {

/// Tabulates a factor whose integrator has just found its mass. `inputs` are the integrator's. All but about
/// 1e-5 of the mass is in the right place.
CellTable tabulate(HostIntegrator& integrator, const Integral& integral, FormulaInputs& inputs,
                   TableWriter& tables);
/// The same for a factor with a template, whose table is for the window.
CellTable tabulate(const FactorTable& table, const Segments& segments, bool has_kernel, TableWriter& tables);

}  // namespace bellfit::model
