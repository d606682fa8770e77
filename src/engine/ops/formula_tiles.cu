// The pass over the events for a model of formulas: as in tiles.cu, but a tape fills the rows.

#include "engine/ops/formula_integrals.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

namespace lanes = model::lanes;
static_assert(lanes::kCount == kTile && lanes::kPitch == TileThreads::kPitch);

class FormulaTile {
 public:
  /// The scratch memory begins with the tape's rows and one for the total. That for integrals comes last.
  BELLFIT_ON_LANES FormulaTile(const FormulaPass& pass, const Item& item, double* scratch, double* integrals)
      : pass_(pass),
        layout_(*pass.groups.layout),
        program_(pass.program(layout_).events),
        problem_(item.problem),
        start_(pass.groups.starts[item.group]),
        inputs_(pass.inputs(item.problem)),
        machine_(layout_, program_, inputs_, scratch),
        integrals_(integrals) {
    lanes::fill(machine_.row(program_.rows), 0);
  }

  BELLFIT_ON_LANES void stage(std::int64_t first, int count) {
    load_events(first, count);
    if (model::densities_of(layout_).event_result_count > 0) {
      read_tables(first, count);
      each_integrated(layout_, IntegralsOf::kEvent,
                      [&](const model::FactorPrograms& factor) { load_integrals(factor, first, count); });
    }
    machine_.run();
    double* const total = machine_.row(program_.rows);
    const double* const term = machine_.result(model::PassProgram::kLogDensity);
    lanes::each([&](int lane) { total[lane] += term[lane]; });
    const Memberships& memberships = pass_.memberships;
    for (int k = 0; k < layout_.component_count && memberships.probabilities != nullptr; ++k) {
      double* const column =
          memberships.probabilities + k * memberships.events.count + (first - memberships.events.first);
      lanes::each([&](int lane) {
        if (lane < count) column[lane] = machine_.result(model::PassProgram::kMemberships + k)[lane];
      });
    }
  }

 private:
  /// An empty bin has none.
  BELLFIT_ON_LANES bool has_terms(std::int64_t row) const {
    return !layout_.is_binned() || pass_.memberships.probabilities != nullptr ||
           pass_.events.weights[row] != 0 ||
           pass_.events.covariates[model::bins::variance(layout_.columns)][row] != 0;
  }
  /// Lanes past the end have a weight and a variance of 0, which makes all their terms 0.
  BELLFIT_ON_LANES void load_events(std::int64_t first, int count) const {
    for (int i = 0; i < program_.varying_count; ++i) {
      const int number = layout_[program_.inputs][i];
      const double* const column = model::input::is_of_event(number) ? pass_.column(number) : nullptr;
      const std::int64_t own_first = first - pass_.shift(number, start_);
      double* const row = machine_.row(i);
      column == nullptr ? lanes::fill(row, 1)
                        : lanes::each([&](int lane) { row[lane] = column[own_first + lane]; });
      const bool is_variance =
          layout_.is_binned() && number == model::input::kCovariate + model::bins::variance(layout_.columns);
      if ((number == model::input::kWeight || is_variance) && count < kTile)
        lanes::each([&](int lane) { row[lane] = lane < count ? row[lane] : 0; });
    }
  }
  BELLFIT_ON_LANES void read_tables(std::int64_t first, int count) const {
    pass_.each_table(problem_, [&](const model::FactorPrograms& factor, const model::FactorTable& table) {
      const int c = factor.columns[0];
      const bool is_binned = layout_.is_binned();
      model::load_results(layout_, program_, machine_, table,
                          is_binned ? factor.first_bin_result : factor.first_density_result,
                          [&](int lane, int column, model::FactorTable::Edge& last) {
                            if (lane >= count || !has_terms(first + lane)) return model::Block();
                            return is_binned
                                       ? table.mass(pass_.events.bin(c, first + lane, start_), column, last)
                                       : table.density(pass_.events.values[c][first + lane], column);
                          });
    });
  }
  /// For each row that no table has served.
  BELLFIT_ON_LANES void load_integrals(const model::FactorPrograms& factor, std::int64_t first, int count) {
    const int* const numbers = layout_[program_.inputs];
    const int first_result = first_row_result(layout_, factor);
    const int end = first_result + model::Integral::kMass +
                    model::FactorTable::column_count(factor.table, Order::kHessian);
    int mass = 0;
    while (mass < program_.varying_count && numbers[mass] != first_result + model::Integral::kMass) ++mass;
    for (int lane = 0; lane < count && mass < program_.varying_count; ++lane) {
      if (!has_terms(first + lane) || (factor.has_table() && !std::isnan(machine_.row(mass)[lane]))) continue;
      turn_to_event(pass_, first + lane, start_, inputs_);
      take_integral(layout_, factor, IntegralsOf::kEvent, pass_.order, pass_.kinks, inputs_, integrals_);
      lanes::once([&] {
        for (int i = 0; i < program_.varying_count; ++i) {
          if (numbers[i] >= first_result && numbers[i] < end) machine_.row(i)[lane] = inputs_(numbers[i]);
        }
      });
    }
  }

  const FormulaPass& pass_;
  const model::Layout& layout_;
  const model::RowProgram& program_;
  std::int64_t problem_;
  std::int64_t start_;  ///< of its group
  model::FormulaInputs inputs_;
  model::RowMachine machine_;
  double* integrals_;
};

BELLFIT_LEAF void add_products(const TileThreads& threads, const TilePlan& plan, double* sums) {
  threads.add_products(plan.pairs, plan.pair_count, sums);
}

struct SumFormulaTiles : FormulaPass {
  static constexpr bool kIsCommon = false;
  TilePlan plan;
  Sums sums;
  bool only_failed;

  BELLFIT_DEVICE void operator()(const TileThreads& threads, std::int64_t index) const {
    if (part.count < problems.count) {
      const std::int64_t problem = part.first + index % part.count;
      const std::int64_t slice = index / part.count;
      if (slice >= sums.items.slicing.slices(sums.items.rows(problems.group(problem)))) return;
      index = sums.items.index(problem, slice);
    }
    const Item item = sums.items[index];
    if (!item.exists() || !is_model(item.problem) || (only_failed && !std::isnan(*sums.of_item(index))))
      return;
    double* const products =
        threads.scratch + std::int64_t{program(*groups.layout).events.rows + 1} * TileThreads::kPitch;
    threads.clear_sums(plan.pair_count, products);
    FormulaTile tile(
        *this, item, threads.scratch,
        spare_size > 0 ? tables + (item.problem - part.first + 1) * table_size - (item.slice + 1) * spare_size
                       : products + std::int64_t{plan.pair_count} * TileThreads::kPartsOfSum);
    for (std::int64_t first = item.begin; first < item.end; first += kTile) {
      tile.stage(first, static_cast<int>(math::min<std::int64_t>(item.end - first, kTile)));
      add_products(threads, plan, products);
    }
    threads.write_sums(products - TileThreads::kPitch, plan.pair_count, products, sums.of_item(index));
  }
};

}  // namespace

int spare_scratch(const model::Layout& layout, Order order) {
  const model::DensityPrograms& programs = model::densities_of(layout);
  for (const model::FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count)) {
    if (is_integrated(layout, factor, IntegralsOf::kEvent) && !factor.has_table()) return 0;
  }
  const int size = programs.has_tables ? integral_scratch(layout, IntegralsOf::kEvent, order) : 0;
  return static_cast<int>(math::divide_up(size, model::Block::kSize)) * model::Block::kSize;
}

void sum_formula_tiles(Context& context, const FormulaPass& pass, const TilePlan& plan, const Sums& sums,
                       const std::int64_t* wanted) {
  constexpr std::int64_t kCostOfIntegral = 5000;
  const model::Layout& layout = context.layout();
  const int scratch = (pass.program(layout).events.rows + 1) * TileThreads::kPitch +
                      plan.pair_count * TileThreads::kPartsOfSum +
                      (pass.spare_size > 0 ? 0 : integral_scratch(layout, IntegralsOf::kEvent, pass.order));
  const std::int64_t per_event = 1 + pass.program(layout).events.length / 8 +
                                 (model::densities_of(layout).event_result_count > 0 ? kCostOfIntegral : 0);
  // The tape is most of the work, and takes one warp however many pairs there are.
  context.stream.for_each_tile(
      pass.part.count < pass.problems.count ? pass.part.count * sums.items.most_slices : sums.items.count,
      context.planner.typical_length(sums.items.slicing) * per_event, {scratch, 0}, wanted,
      SumFormulaTiles{pass, plan, sums, wanted != nullptr});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
