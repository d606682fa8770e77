#include "model/formulas/write_densities.hpp"

#include <numeric>

#include "expression/rewrite.hpp"
#include "model/convolution.hpp"
#include "model/formulas/analysis.hpp"
#include "model/formulas/write_integral.hpp"
#include "model/formulas/write_pass.hpp"
#include "model/formulas/write_table.hpp"
#include "model/start.hpp"

namespace bellfit::model {
namespace {

using expression::Operation;

bool is_per_event(Symbol formula) { return uses_input(formula, input::varies_by_event); }
Symbol is_finite(Symbol value) {
  return value.then(Operation::kFinite).then(Operation::kIsMissing).then(Operation::kNot);
}
/// False for NaN.
Symbol surely(Symbol condition) { return choose(condition.then(Operation::kIsMissing), 0, condition); }

class DensityWriter {
 public:
  DensityWriter(const Model& model, Layout& layout, TableWriter& tables)
      : model_(model),
        layout_(layout),
        tables_(tables),
        graph_(model.graph),
        set_results_{constant(1)},
        suspect_(constant(kNone)) {}

  void write() {
    programs_.rule = lobatto_rule();
    for (int k = 0; k < layout_.component_count; ++k) add_component(k);
    add_probe(SumRule(layout_, components_).lead(), suspect_, starts_);
    programs_.first_register = layout_.constant_count;
    for (std::size_t k = 0; k < bin_masses_.size(); ++k) components_[k].density = bin_masses_[k];
    write_passes(SumRule(layout_, components_));
    programs_.inner_shares = write_scalar_program(inner_shares_, tables_);
    programs_.factors = tables_.add(factors_);
    programs_.factor_count = static_cast<int>(factors_.size());
    programs_.probes = tables_.add(probes_);
    programs_.probe_count = static_cast<int>(probes_.size());
    layout_.densities = tables_.add(std::vector{programs_});
  }

 private:
  Symbol constant(double value) { return {graph_, graph_.constant(value)}; }
  Symbol input(int number) { return {graph_, graph_.input(number)}; }

  void add_component(int k) {
    const Component& component = layout_.components[k];
    ComponentDensity own{{constant(0)}, input(component.amplitude()), constant(0), {}};
    for (int p = component.first; p < component.amplitude(); ++p) {
      if (!layout_.parameters[p].is_fixed()) own.variables.push_back(p);
      if (!model_.rules[p].is_per_event)
        own.is_absent = own.is_absent || input(p).then(Operation::kIsMissing);
    }
    own.is_absent = own.is_absent && equal(own.amplitude, 0);
    require(is_finite(own.amplitude), own);
    suspect_ = choose(own.amplitude < 0, k, suspect_);

    if (layout_.is_binned()) bin_masses_.push_back({constant(0)});
    Symbols starts;
    Symbols around = middle();
    for (const Factor& factor : model_.forms[k].factors) {
      const FactorFormulas formulas(model_, graph_, factor);
      add_factor(k, formulas, factor.has_errors, own);
      std::ranges::copy(formulas.start(), std::back_inserter(starts));
      look_at_peak(formulas, around);
    }
    starts_.insert(starts_.end(), around.begin(), around.end());
    write_start(k, starts);
    move_shares_inside(model_.forms[k], own);
    components_.push_back(own);
  }

  /// A condition without which the set, or the event, is no model.
  void require(Symbol condition, ComponentDensity& own) {
    if (is_per_event(condition)) {
      own.density.exponent = own.density.exponent + choose(condition, 0, math::kNaN);
    } else {
      set_results_[PassProgram::kIsModel] =
          set_results_[PassProgram::kIsModel] && (own.is_absent || condition);
    }
  }

  void add_factor(int k, const FactorFormulas& factor, bool has_errors, ComponentDensity& own) {
    FactorPrograms programs{.component = k,
                            .compiled_shape = compiled_place(factor.shape()),
                            .column_count = static_cast<int>(factor.columns().size()),
                            .is_users = factor.is_users(),
                            .is_closed = factor.shape().log_mass != nullptr,
                            .is_per_event = factor.has_covariates(),
                            .has_errors = has_errors,
                            .parameters = {},
                            .log_mass = {},
                            .integral = {}};
    std::ranges::copy(factor.columns(), programs.columns);
    Symbols values = factor.parameters();
    values.insert(values.begin(), factor.is_valid());
    programs.parameters = write_scalar_program(values, tables_);

    std::vector<int> variables = own.variables;
    std::erase_if(variables, [&](int p) { return programs.is_closed || !is_moved_by(factor, p); });
    const Symbol log_mass = normalise(factor, variables, programs);
    const auto multiply = [](Density& product, const Density& other) {
      product = {product.exponent + other.exponent, product.factor * other.factor};
    };
    if (layout_.is_binned()) {
      const Density mass = programs.is_closed ? Density{factor.log_mass_in_bin()}
                                              : from_row_results(variables, programs.first_bin_result);
      multiply(bin_masses_.back(), {mass.exponent - log_mass, mass.factor});
    }
    const Density density = programs.has_formula()
                                ? factor.density()
                                : from_row_results(variables, programs.first_density_result);
    multiply(own.density, factor.without_missing({density.exponent - log_mass, density.factor}));
    require(factor.is_valid(), own);
    if (!is_per_event(log_mass)) require(is_finite(log_mass), own);
    watch_sign(k, factor, programs);
    factors_.push_back(programs);
  }

  bool is_moved_by(const FactorFormulas& factor, int p) {
    if (factor.shape().convolution)
      return std::ranges::count(factor.site().parameters, input(p).node(), &Symbol::node) > 0;
    return depends_on(factor.density().exponent * factor.density().factor, input(p));
  }

  /// Returns the logarithm of its mass in the region.
  Symbol normalise(const FactorFormulas& factor, std::span<const int> variables, FactorPrograms& programs) {
    if (!programs.is_closed) programs.table = write_table(factor, variables, layout_.is_binned(), tables_);
    if (const auto integrand = programs.compiled_shape == kFormulaShape ? factor.integrand() : std::nullopt)
      programs.integral =
          write_integral(*integrand, variables, layout_.components[programs.component].first, tables_);
    if (programs.is_closed) {
      programs.log_mass = write_scalar_program({factor.log_mass_in_box(), at_origin(factor)}, tables_);
      return factor.log_mass_in_region(std::nullopt);
    }
    for (const Symbol joint : factor.landmarks().joints) {
      for (const int p : variables)
        layout_.parameters[p].moves_joint |= depends_on(joint, input(p)) && !layout_.is_binned();
    }
    for (const int p : variables)
      layout_.parameters[p].moves_joint |=
          programs.table.of == TableOf::kKernel && programs.integral.axis_count == 0 && !layout_.is_binned();
    programs_.has_tables |= programs.has_table();
    int& used = programs.is_per_event ? programs_.event_result_count : layout_.constant_count;
    programs.first_result = (programs.is_per_event ? input::kEventResult : input::kField) + used;
    used += result_count_of_integral(variables);
    programs_.has_set_integrals |= !programs.is_per_event;
    const Density mass = mass_from_results(graph_, variables, programs.first_result);
    return mass.exponent + log(mass.factor);
  }

  /// Sets aside inputs for results that each row has for itself.
  Density from_row_results(std::span<const int> variables, int& first_result) {
    first_result = input::kEventResult + programs_.event_result_count;
    programs_.event_result_count += result_count_of_integral(variables);
    return mass_from_results(graph_, variables, first_result);
  }

  /// The exponent with the observed values at 0. A Gaussian's is finite if its covariance is valid.
  Symbol at_origin(const FactorFormulas& factor) {
    if (compiled_place(factor.shape()) != kGaussShape) return constant(0);
    std::map<expression::Node, expression::Node> zeros;
    for (const Symbol column : factor.site().columns) zeros[column.node()] = constant(0).node();
    return expression::substitute(factor.density().exponent, zeros);
  }

  /// A polynomial may be negative where others outweigh it. A user's formula may not.
  void watch_sign(int k, const FactorFormulas& factor, const FactorPrograms& programs) {
    Symbol is_positive = factor.is_surely_positive();
    if (is_per_event(is_positive)) is_positive = constant(0);
    if (!programs.is_users || !programs.has_formula()) {
      suspect_ = choose(surely(is_positive), suspect_, k);
    } else if (!is_positive.is(1)) {
      const Density density = factor.density();
      add_probe(choose(density.exponent > -math::kInfinity, density.factor, 0),
                choose(surely(is_positive), kNone, k), features_of(factor));
    }
  }

  /// The centre and the scale of each column's window.
  Symbols middle() {
    constexpr double kScalesInWindow = 50;
    Symbols results;
    for (int c = 0; c < layout_.columns; ++c) {
      const Symbol lo = input(GroupFacts::lo_input(c));
      const Symbol hi = input(GroupFacts::hi_input(c));
      results.insert(results.end(), {(lo + hi) / 2, (hi - lo) / kScalesInWindow});
    }
    return results;
  }
  static void look_at_peak(const FactorFormulas& factor, Symbols& around) {
    const Symbols parameters = factor.parameters();
    const std::size_t count = factor.columns().size();
    const std::optional<Integrand> integrand = factor.shape().convolution ? factor.integrand() : std::nullopt;
    auto stretch = integrand ? integrand->axes.back().landmarks.stretch : factor.landmarks().stretch;
    if (factor.shape().histogram) {
      const Symbol* facts = &parameters[parameters.size() - kTemplateFacts];
      stretch = {facts[kTemplateCentre] +
                     (stretch ? stretch->centre : factor.shape().convolution(factor.site()).shift),
                 facts[kTemplateWidth]};
    }
    for (std::size_t i = 0; i < count && stretch; ++i) {
      const auto first = 2 * static_cast<std::size_t>(factor.columns()[i]);
      around[first] = i == 0 ? stretch->centre : parameters[i];  // Only a Gaussian has more columns.
      around[first + 1] = i == 0 ? stretch->scale : parameters[count + i];
    }
  }
  Symbols features_of(const FactorFormulas& factor) {
    constexpr double kCloser = 20;
    Symbols starts = middle();
    for (const Symbol place : factor.landmarks().places) {
      for (const int c : factor.columns()) {
        const auto root = straight_root(place, input(input::kValue + c));
        if (!root) continue;
        Symbols around = middle();
        const auto first = 2 * static_cast<std::size_t>(c);
        around[first] = *root;
        around[first + 1] = around[first + 1] / kCloser;
        starts.insert(starts.end(), around.begin(), around.end());
      }
    }
    return starts;
  }
  void add_probe(Symbol lead, Symbol suspect, const Symbols& starts) {
    std::vector<int> columns(layout_.columns);
    std::iota(columns.begin(), columns.end(), input::kValue);
    for (const FactorPrograms& factor : factors_) {
      if (!factor.has_formula())
        columns.insert(columns.end(), {factor.first_density_result + Integral::kLevel,
                                       factor.first_density_result + Integral::kMass});
    }
    probes_.push_back({write_row_program({lead}, columns, tables_), write_scalar_program(starts, tables_)});
    set_results_.push_back(suspect);
  }

  void move_shares_inside(const Form& form, ComponentDensity& own) {
    Symbol product = constant(1);
    for (const Form::InnerShare& inner : form.inner_shares) {
      const Symbol share = expression::substitute(input(inner.parameter), form.own_terms);
      require(share >= 0, own);
      product = product * share * inner.parts;
    }
    own.density.factor = own.density.factor * product;
    inner_shares_.push_back(product);
  }

  void write_start(int k, Symbols values) {
    const Component& component = layout_.components[k];
    Traits& traits = layout_.traits[k];
    for (int i = 0; i < std::ssize(values); ++i) {
      const int j = layout_.parameters[component.first + i].variable;
      if (j == kNone || layout_.starts[j].is_set()) continue;
      traits.has_tails |= depends_on(values[i], input(input::kTail));
      if (depends_on(values[i], input(input::kLeansHigh)) && layout_.limits[j].lo < 0 &&
          layout_.limits[j].hi > 0)
        traits.side_variable = j;
    }
    values.resize(component.size, constant(0));
    traits.start = write_scalar_program(values, tables_);
    assert(traits.start.register_count <= kMostStartRegisters);
  }

  void write_passes(const SumRule& rule) {
    const auto write_pass = [&](const Symbols& results, const std::vector<SummedPair>& pairs,
                                PassProgram& pass) {
      write_pass_programs(set_results_, results, programs_.first_register, pass, tables_);
      pass.pairs = tables_.add(pairs);
      pass.pair_count = static_cast<int>(pairs.size());
      return pass.set.register_count;
    };
    int most = 0;
    for (int order = 0; order < kOrders; ++order) {
      std::vector<SummedPair> pairs;
      const Symbols results = rule.terms(static_cast<Order>(order), pairs);
      most = std::max(most, write_pass(results, pairs, programs_.passes[order]));
    }
    const int for_values = std::max(programs_.passes[static_cast<int>(Order::kValue)].set.register_count,
                                    write_pass(rule.memberships(), {}, programs_.memberships));
    layout_.constant_count += for_values;
    layout_.extra_count = std::max(most - for_values, 0);
  }

  const Model& model_;
  Layout& layout_;
  TableWriter& tables_;
  expression::Graph graph_;
  DensityPrograms programs_{};
  std::vector<ComponentDensity> components_;
  std::vector<FactorPrograms> factors_;
  std::vector<Probe> probes_;
  Symbols set_results_;
  std::vector<Density> bin_masses_;  ///< for each component, its share in a bin; or none
  Symbols inner_shares_;
  Symbols starts_;  ///< of the probe of the whole density
  Symbol suspect_;  ///< a component that may make that negative, or kNone
};

}  // namespace

void write_densities(const Model& model, Layout& layout, TableWriter& tables) {
  DensityWriter(model, layout, tables).write();
}

}  // namespace bellfit::model
