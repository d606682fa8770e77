// What comes before the events, for the sets of a model of formulas.

#include "engine/ops/formula_integrals.hpp"
#include "engine/ops/generated_pass.hpp"
#include "model/formulas/prober.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

BELLFIT_INLINE model::ScalarResults set_results(const FormulaPass& pass, std::int64_t problem) {
  const model::Layout& layout = *pass.groups.layout;
  return {layout, pass.program(layout).set,
          pass.constants(problem) + model::densities_of(layout).first_register};
}

struct IntegrateSets : FormulaPass {
  static constexpr bool kIsCommon = false;
  bool has_run;  ///< as a generated kernel

  BELLFIT_DEVICE void operator()(const TileThreads& threads, std::int64_t i) const {
    const std::int64_t problem = part.first + i;
    if (!is_model(problem)) return;
    each_table(problem, [&](const model::FactorPrograms& factor, const model::FactorTable& table) {
      make_table(problem, factor, table, threads.scratch);
    });
    model::FormulaInputs own = inputs(problem);
    each_integrated(*groups.layout, IntegralsOf::kSet, [&](const model::FactorPrograms& factor) {
      const bool has_been_tried = has_run || factor.has_table();
      if (!has_been_tried || std::isnan(results_of(problem, factor)[model::Integral::kMass]))
        take_integral(*groups.layout, factor, IntegralsOf::kSet, order, kinks, own, threads.scratch);
    });
  }

  BELLFIT_DEVICE math::Vector results_of(std::int64_t problem, const model::FactorPrograms& factor) const {
    return constants(problem) + (factor.first_result - model::input::kField);
  }

  /// It also gives the integral's results.
  BELLFIT_DEVICE void make_table(std::int64_t problem, const model::FactorPrograms& factor,
                                 const model::FactorTable& table, double* scratch) const {
    const std::int64_t group = problems.group(problem);
    const int c = factor.columns[0];
    const Interval window = groups.frame(group).window(c);
    const std::int64_t bins = groups.layout->is_binned() ? groups.rows(group) : 0;
    const Interval first_bin =
        bins > 0 ? events.bin(c, groups.starts[group], groups.starts[group]) : Interval{0, 0};
    model::FormulaInputs own = inputs(problem);
    own.box[c] = window;
    const model::Fault::Kind fault = table.make(own, {bins, first_bin.hi - first_bin.lo}, scratch);
    if (!factor.has_formula()) note_fault(factor, fault, own.constants);
    const bool has_failed = fault != model::Fault::kUnknown || table.is_empty();
    const math::Vector results = results_of(problem, factor);
    model::lanes::each([&](int lane) {
      if (lane == 0) results[model::Integral::kLevel] = table.level();
      for (int first = lane * model::Block::kSize; first < table.column_count();
           first += model::lanes::kCount * model::Block::kSize) {
        const model::Block mass = table.mass_in_region(window, first);
        for (int i = first; i < math::min(first + model::Block::kSize, table.column_count()); ++i)
          results[model::Integral::kMass + i] = has_failed ? math::kNaN : mass[i - first];
      }
    });
  }
};

struct RunSetPrograms : FormulaPass {
  std::int64_t* has_suspects;
  bool has_run;  ///< as a generated kernel

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t problem = part.first + i;
    if (!is_model(problem)) return;
    const math::Vector own = constants(problem);
    const model::ScalarResults results = set_results(*this, problem);
    if (!has_run || std::isnan(results[model::PassProgram::kIsModel])) compute(problem, results);
    if (results[model::PassProgram::kIsModel] != 1) {
      own[model::kRoute] = static_cast<int>(model::Route::kNoModel);
      return;
    }
    own[model::kFault] = model::Fault().packed();  // An absent component's does not count.
    for (int probe = 0; probe < model::densities_of(*groups.layout).probe_count; ++probe) {
      if (results[model::PassProgram::kFirstProbe + probe] >= 0) raise_flag(has_suspects);
    }
  }

  BELLFIT_DEVICE void compute(std::int64_t problem, const model::ScalarResults& results) const {
    const math::Vector set = parameters(problem);
    const math::Vector own = constants(problem);
    const model::GroupFacts facts = groups.frame(problems.group(problem)).facts();
    results.compute([&](int number) {
      return model::input::is_parameter(number) ? set[number]
             : number >= model::input::kField   ? own[number - model::input::kField]
                                                : facts.input(number);
    });
  }
};

struct ProbeSets : FormulaPass {
  static constexpr bool kIsCommon = false;
  int integrals_size;

  BELLFIT_DEVICE void operator()(const TileThreads& threads, std::int64_t i) const {
    const std::int64_t problem = part.first + i;
    const model::DensityPrograms& programs = model::densities_of(*groups.layout);
    for (int probe = 0; probe < programs.probe_count && is_model(problem); ++probe) {
      const double suspect = set_results(*this, problem)[model::PassProgram::kFirstProbe + probe];
      if (!(suspect >= 0) ||
          !finds_negative((*groups.layout)[programs.probes][probe], problem, threads.scratch))
        continue;
      model::lanes::once([&] {
        constants(problem)[model::kRoute] = static_cast<int>(model::Route::kNoModel);
        constants(problem)[model::kFault] =
            model::Fault{model::Fault::kNegative, static_cast<int>(suspect)}.packed();
      });
    }
  }

  /// A density that differs from event to event is probed for those with the least and the largest of each
  /// covariate and error.
  BELLFIT_DEVICE bool finds_negative(const model::Probe& probe, std::int64_t problem, double* scratch) const {
    const model::Frame frame = groups.frame(problems.group(problem));
    model::FormulaInputs own = inputs(problem);
    const auto read_tables = [&](const model::RowMachine& machine) {
      each_table(problem, [&](const model::FactorPrograms& factor, const model::FactorTable& table) {
        if (factor.has_formula()) return;
        model::load_results(frame.layout, probe.lead, machine, table, factor.first_density_result,
                            [&](int lane, int first, model::FactorTable::Edge&) {
                              return first == 0 ? table.density(machine.row(factor.columns[0])[lane], 0)
                                                : model::Block();
                            });
      });
    };
    const auto look = [&] {
      return model::Prober(frame, probe, own, read_tables, scratch + integrals_size).finds_negative();
    };
    bool is_per_event = false;
    for (int i = probe.lead.varying_count; i < probe.lead.input_count; ++i) {
      const int number = frame.layout[probe.lead.inputs][i];
      is_per_event |= model::input::is_covariate(number);
      for (int sign = -1; sign <= 1 && model::input::is_covariate(number) && groups.rows(frame.group) > 0;
           sign += 2) {
        turn_to_event(*this, outermost_event(column(number), sign, frame.group), groups.starts[frame.group],
                      own);
        each_integrated(frame.layout, IntegralsOf::kEvent, [&](const model::FactorPrograms& factor) {
          take_integral(frame.layout, factor, IntegralsOf::kEvent, Order::kValue, kinks, own, scratch);
        });
        if (look()) return true;
      }
    }
    return !is_per_event && look();
  }

  BELLFIT_DEVICE std::int64_t outermost_event(const double* values, int sign, std::int64_t group) const {
    const auto best_of = [&](int lane) {
      std::int64_t best = groups.starts[group];
      for (std::int64_t event = best + lane; event < groups.starts[group + 1]; event += model::lanes::kCount)
        best = sign * values[event] > sign * values[best] ? event : best;
      return best;
    };
    const double most = model::lanes::largest([&](int lane) { return sign * values[best_of(lane)]; });
    return best_of(model::lanes::find([&](int lane) { return sign * values[best_of(lane)] == most; }));
  }
};

}  // namespace

void complete_formula_sets(Context& context, const FormulaPass& pass, GeneratedPasses& generated) {
  constexpr std::int64_t kCostOfIntegral = 20'000;
  const model::Layout& layout = context.layout();
  const model::DensityPrograms& programs = model::densities_of(layout);
  const std::int64_t count = pass.part.count;
  if (programs.has_set_integrals) {
    const std::int64_t* are_left = generated.integrate(context, pass, pass.kinks);
    context.stream.for_each_tile(count, kCostOfIntegral,
                                 {integral_scratch(layout, IntegralsOf::kSet, pass.order), 0}, are_left,
                                 IntegrateSets{pass, are_left != nullptr});
  }
  const bool has_run = generated.run_sets(context, pass);
  std::int64_t* has_suspects = context.fresh_flag();
  context.stream.for_each_long(count, 5 * std::int64_t{pass.program(layout).set.length},
                               RunSetPrograms{pass, has_suspects, has_run});
  if (layout.leniency.trusts_sign) return;
  int probes_size = 0;
  for (const model::Probe& probe : std::span(layout[programs.probes], programs.probe_count))
    probes_size = math::max(probes_size, model::probe_scratch(probe));
  const int integrals_size = integral_scratch(layout, IntegralsOf::kEvent, Order::kValue);
  context.stream.for_each_tile(count, kCostOfIntegral, {integrals_size + probes_size, 0}, has_suspects,
                               ProbeSets{pass, integrals_size});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
