#include "model/formulas/host_formulas.hpp"

#include <algorithm>

#include "model/formulas/host_integrator.hpp"

namespace bellfit::model {
namespace {

double compiled_log_mass(std::span<const Interval> box, const Layout& layout, int component,
                         const Circumstances& circumstances) {
  const double* own = circumstances.parameters.data() + layout.components[component].first;
  const double* errors =
      circumstances.error_covariance.empty() ? nullptr : circumstances.error_covariance.data();
  double log_mass = -math::kInfinity;
  Shapes::visit(layout.components[component].shape, [&](auto shape) {
    if (!layout.window.has_gaps) {
      log_mass = shape.log_mass(layout, own, errors, box.data());
      return;
    }
    each_box(layout, box.data(), [&](const Interval* part) {
      log_mass = log_sum(log_mass, shape.log_mass(layout, own, errors, part));
    });
  });
  return log_mass;
}

double closed_log_mass(std::span<const Interval> box, const Layout& layout, const FactorPrograms& factor,
                       FormulaInputs& inputs) {
  Interval within[kMaxColumns];  // The other columns' gaps must not repeat a part.
  for (int c = 0; c < layout.columns; ++c) within[c] = layout.segments[c].of[0];
  for (const int c : std::span(factor.columns, factor.column_count)) within[c] = box[c];
  double log_mass = -math::kInfinity;
  each_box(layout, within, [&](const Interval* part) {
    std::copy_n(part, layout.columns, inputs.box);
    log_mass = log_sum(log_mass, results_of(layout, factor.log_mass, inputs).front());
  });
  return log_mass;
}

}  // namespace

FormulaInputs inputs_in(const Circumstances& circumstances) {
  // The inputs are only read, though a Vector would also allow writing.
  FormulaInputs inputs;
  inputs.parameters = math::Vector(const_cast<double*>(circumstances.parameters.data()));
  std::ranges::copy(circumstances.extent, inputs.facts.extent);
  std::ranges::copy(circumstances.error_covariance, inputs.event + (input::kErrorCovariance - input::kValue));
  std::ranges::copy(circumstances.covariates, inputs.event + (input::kCovariate - input::kValue));
  return inputs;
}

double log_mass_in(std::span<const Interval> box, const Layout& layout, int component,
                   const Circumstances& circumstances) {
  if (!layout.has_formula_shapes()) return compiled_log_mass(box, layout, component, circumstances);
  FormulaInputs inputs = inputs_in(circumstances);
  double sum = 0;
  for (const FactorPrograms& factor : factors_of(layout)) {
    if (factor.component != component) continue;
    std::ranges::copy(box, inputs.box);
    sum += factor.is_closed                      ? closed_log_mass(box, layout, factor, inputs)
           : factor.table.of == TableOf::kKernel ? HostTable(layout, factor, inputs).log_mass()
                                                 : HostIntegrator(layout, factor, inputs).log_mass();
  }
  return sum;
}

std::vector<double> inner_shares_of(const Layout& layout, const Circumstances& circumstances) {
  if (layout.has_formula_shapes())
    return results_of(layout, densities_of(layout).inner_shares, inputs_in(circumstances));
  return std::vector<double>(layout.component_count, 1);  // NOLINT(modernize-return-braced-init-list)
}

int negative_component(const Layout& layout, const Circumstances& circumstances) {
  for (const FactorPrograms& factor : factors_of(layout)) {
    if (!factor.is_closed || factor.compiled_shape != kFormulaShape) continue;
    FormulaInputs inputs = inputs_in(circumstances);
    HostIntegrator integrator(layout, factor, inputs, /*refuses_negative=*/true);
    integrator.log_mass();
    if (integrator.fault() == Fault::kNegative) return factor.component;
  }
  return kNone;
}

std::vector<int> parameters_at_steps(const Layout& layout, const Circumstances& circumstances) {
  std::vector<int> found;
  for (const FactorPrograms& factor : factors_of(layout)) {
    if (!factor.is_users || !factor.has_formula()) continue;
    FormulaInputs inputs = inputs_in(circumstances);
    HostIntegrator integrator(layout, factor, inputs);
    integrator.log_mass(Kinks::kAveraged);
    const Component& component = layout.components[factor.component];
    for (int i = 0; i < component.size; ++i) {
      if ((integrator.step_movers() >> i & 1U) != 0) found.push_back(component.first + i);
    }
  }
  return found;
}

}  // namespace bellfit::model
