#include "engine/ops/evaluate.hpp"

#include <algorithm>

#include "engine/ops/formula_pass.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

BELLFIT_INLINE int derivative_size(const model::Structure& structure, Order order) {
  return order == Order::kValue
             ? 0
             : model::Derivatives::size(structure.parameter_count, structure.component_count,
                                        order != Order::kGradient);
}

/// A set's parameters are followed by their derivatives, and then by the registers of the parameter map.
int record_size(const model::Layout& layout, Order order) {
  return layout.parameter_count + derivative_size(layout, order) + layout.program.register_count;
}

BELLFIT_INLINE model::ParameterMap map_in(math::Vector record, const model::Layout& layout, Order order) {
  return {layout, layout, record + (layout.parameter_count + derivative_size(layout, order))};
}

struct PrepareSets {
  Groups groups;
  SetReader reader;
  std::int64_t first;
  SetRecords records;
  std::int64_t* group_of_slot;
  Order order;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const math::Vector parameters = records.parameters[slot];
    const model::Frame frame =
        groups.frame(group_of_slot[slot] = reader.read(*groups.layout, first + slot, parameters));
    model::complete_set(frame.layout, map_in(parameters, frame.layout, order), parameters);
    model::prepare_set(frame, parameters, records.constants[slot], order != Order::kValue);
    if (records.floats.memory != nullptr)
      model::prepare_floats(frame, records.constants[slot], records.floats[slot]);
  }
};

struct FinishSets {
  Groups groups;
  Finisher finisher;
  Problems problems;
  SetRecords records;
  Order order;
  Scores scores;
  std::int64_t first;
  std::int64_t pitch;

  BELLFIT_DEVICE void operator()(std::int64_t slot) const {
    const model::Frame frame = groups.frame(problems.group(slot));
    const math::Vector parameters = records.parameters[slot];
    if (order == Order::kValue) {
      scores.log_likelihood[first + slot] =
          finisher.log_likelihood(frame, slot, parameters, records.constants[slot], nullptr);
      return;
    }
    const int count = frame.structure.parameter_count;
    const auto all = model::Derivatives::in(parameters + count, count, frame.structure.component_count,
                                            order != Order::kGradient);
    const double value = finisher.log_likelihood(frame, slot, parameters, records.constants[slot], &all);
    scores.log_likelihood[first + slot] = value;
    write_derivatives(frame.layout, parameters, all, slot, std::isfinite(value));
  }

  BELLFIT_DEVICE void write_derivatives(const model::Layout& layout, math::Vector parameters,
                                        const model::Derivatives& all, std::int64_t slot,
                                        bool is_model) const {
    const model::ParameterMap map = map_in(parameters, layout, order);
    if (layout.formula_count > 0) map.run(model::Program::kDerivatives, parameters);
    // The last fraction, which users do not see, falls as any other rises.
    const int count = layout.free_count();
    const auto total = [&](int j, const auto& by) {
      const double copies = count < layout.variable_count ? model::fraction_copies(layout, j) : 0;
      return copies != 0 ? by(j) - copies * by(count) : by(j);
    };
    for (int a = 0; a < count; ++a) {
      scores.gradient[a * pitch + first + slot] =
          is_model ? total(a, [&](int j) { return map.gradient_entry(all.gradient, j); }) : math::kNaN;
      for (int b = 0; b <= a && all.has_hessian(); ++b) {
        const auto row = [&](int i) {
          return total(b, [&](int j) { return map.hessian_entry(all.gradient, all.hessian, i, j); });
        };
        scores.hessian[math::lower(a, b) * pitch + first + slot] = is_model ? total(a, row) : math::kNaN;
      }
    }
  }
};

struct FillWithNaN {
  double* values;
  BELLFIT_DEVICE void operator()(std::int64_t i) const { values[i] = math::kNaN; }
};

bool is_elsewhere(Memory memory) { return kIsGpu && memory == Memory::kHost; }

}  // namespace

ResidentSets Evaluator::make_resident(const Sets& sets, std::int64_t point_step) {
  const Range rows = sets.is_grid ? sets.groups : sets.sets;
  ResidentSets resident{{sets.is_grid, sets.sets, sets.groups, point_step, nullptr}, {}, sets.problems()};
  if (sets.group_of_set != nullptr) {
    const std::int64_t* matches = sets.group_of_set + rows.first;
    resident.pairing.group_of_set =
        is_elsewhere(sets.memory) ? upload(context_.stream, matches_, matches, rows.count) : matches;
  }
  const auto columns =
      std::ranges::count_if(sets.sources, [](const Source& source) { return source.column != nullptr; });
  double* next = is_elsewhere(sets.memory) ? columns_.reserve<double>(columns * rows.count) : nullptr;
  for (const Source& source : sets.sources) {
    Cells& cells = resident.cells.emplace_back(Cells{nullptr, source.column_stride, Axis(source)});
    if (source.column == nullptr || source.axis_count > 0) continue;
    cells.column = source.column + rows.first * cells.stride;
    if (next == nullptr) continue;
    std::vector<double> packed(cells.stride == 1 ? 0 : rows.count);
    for (std::int64_t row = 0; row < std::ssize(packed); ++row)
      packed[row] = cells.column[row * cells.stride];
    context_.stream.copy(cells.stride == 1 ? cells.column : packed.data(), rows.count, next);
    cells = {next, 1, {}};
    next += rows.count;
  }
  return resident;
}

SetReader Evaluator::reader_of(const ResidentSets& sets) {
  return {sets.pairing, upload(context_.stream, cells_, sets.cells.data(), std::ssize(sets.cells))};
}

bool Evaluator::visits_events(Order order) const {
  return order == Order::kScoreProducts || !model::needs_only_moments(context_.layout());
}

Slicing Evaluator::slicing(Order order) {
  return order == Order::kValue ? kValueSlicing : plans_.get(context_, order).slicing();
}

std::int64_t Evaluator::sum_bytes(Order order, std::int64_t rows) {
  if (!visits_events(order)) return 0;
  const std::int64_t slices =
      math::max(slicing(order).slices(rows), context_.planner.typical_slices(slicing(order)));
  return slices * plans_.get(context_, order).width() * std::int64_t{sizeof(double)};
}

Evaluator::Prepared Evaluator::prepare(const SetReader& reader, Range problems, Order order,
                                       Precision precision) {
  const model::Layout& layout = context_.layout();
  const bool extras = order != Order::kValue;
  SetRecords records{reserve_records<double>(parameters_, problems.count, record_size(layout, order)),
                     reserve_records<double>(constants_, problems.count,
                                             layout.constant_count + (extras ? layout.extra_count : 0)),
                     {}};
  if (precision == Precision::kSingle && !extras && !layout.has_formula_shapes()) {
    records.floats = reserve_records<float>(floats_, problems.count, layout.constant_count);
  }
  auto* groups = groups_.reserve<std::int64_t>(problems.count);
  context_.stream.for_each_long(
      problems.count, 40 * layout.parameter_count,
      PrepareSets{context_.groups(), reader, problems.first, records, groups, order});
  return {{problems.count, nullptr, groups}, records};
}

void Evaluator::sum_formulas(FormulaPass pass, const TilePlan& plan, const Sums& sums) {
  const model::Layout& layout = context_.layout();
  const model::DensityPrograms& programs = model::densities_of(layout);
  pass.most_bins = layout.is_binned() ? context_.events.most_rows() : 0;
  for (const model::FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count))
    pass.table_size += model::FactorTable::size(factor, {pass.order, pass.most_bins});
  pass.spare_size = spare_scratch(layout, pass.order);
  pass.table_size += pass.spare_size * sums.items.most_slices;
  if (pass.table_size > 0 && table_bytes_ == 0)
    table_bytes_ = math::clamp(Stream::spare_bytes(), kWorkingBytes, 8 * kWorkingBytes);
  const std::int64_t count = pass.problems.count;
  const std::int64_t most =
      pass.table_size > 0 ? math::max<std::int64_t>(table_bytes_ / 8 / pass.table_size, 1) : count;
  pass.tables = tables_.reserve<double>(math::min(most, count) * pass.table_size);
  for (std::int64_t first = 0; first < count; first += most) {
    pass.part = {first, math::min(most, count - first)};
    complete_formula_sets(context_, pass, generated_);
    sum_formula_tiles(context_, pass, plan, sums, generated_.sum(context_, pass, sums));
  }
}

Finisher Evaluator::sum(const Problems& problems, const SetRecords& records, Order order, Precision precision,
                        model::Kinks kinks) {
  context_.checkpoint();
  if (!visits_events(order)) return {};
  const TilePlan& plan = plans_.get(context_, order);
  const Sums sums = context_.planner.reserve(context_.planner.plan(problems, slicing(order)), plan.width());
  const Pass pass{context_.groups(), context_.events.columns(), records, problems, order};
  if (context_.layout().has_formula_shapes()) {
    sum_formulas({pass, kinks}, plan, sums);
  } else if (order == Order::kValue) {
    auto* failed = flags_.reserve<std::int64_t>(2);
    context_.stream.zero(failed, 2);
    const bool is_single = precision == Precision::kSingle;
    if (is_single) sum_values(context_, Precision::kSingle, records, sums, nullptr, failed);
    sum_values(context_, Precision::kDouble, records, sums, is_single ? failed : nullptr, failed + 1);
    sum_tiles(context_, pass, plan, sums, failed + 1);
  } else {
    sum_tiles(context_, pass, plan, sums, generated_.sum(context_, pass, sums));
  }
  context_.planner.combine(sums);
  return {plan.destinations, plan.pair_count, sums};
}

void Evaluator::evaluate(const ResidentSets& sets, Precision precision, Scores scores) {
  const model::Layout& layout = context_.layout();
  const Order order = scores.hessian != nullptr    ? Order::kHessian
                      : scores.gradient != nullptr ? Order::kGradient
                                                   : Order::kValue;
  if (order == Order::kValue && model::is_plain_gauss(layout))
    return score_plain_gauss(context_, sets, scores.log_likelihood);

  const SetReader reader = reader_of(sets);
  const std::int64_t record_bytes =
      8 * (record_size(layout, order) + 2 * layout.constant_count + layout.extra_count);
  const std::int64_t batch = math::max<std::int64_t>(kWorkingBytes / (record_bytes + sum_bytes(order, 0)), 1);
  const bool may_be_large =
      visits_events(order) && sum_bytes(order, context_.events.most_rows()) > sum_bytes(order, 0);
  for (Range problems; problems.first < sets.problems; problems.first += problems.count) {
    problems.count = math::min(batch, sets.problems - problems.first);
    Prepared prepared = prepare(reader, problems, order, precision);
    // Among very unequal groups, it is not known beforehand how many of the sets meet the large ones.
    const std::int64_t most_items =
        may_be_large ? kWorkingBytes / 8 / plans_.get(context_, order).width() : 0;
    while (may_be_large && problems.count > 1 &&
           context_.planner.plan(prepared.problems, slicing(order)).count > most_items) {
      prepared.problems.count = problems.count /= 2;
    }
    const Finisher finisher = sum(prepared.problems, prepared.records, order, precision);
    context_.stream.for_each_long(problems.count, 10 * record_size(layout, order),
                                  FinishSets{context_.groups(), finisher, prepared.problems, prepared.records,
                                             order, scores, problems.first, sets.problems});
  }
}

void Evaluator::evaluate(const Sets& sets, Precision precision, Scores scores) {
  const ResidentSets resident = make_resident(sets);
  if (!is_elsewhere(sets.memory)) return evaluate(resident, precision, scores);
  const std::int64_t values = resident.problems;
  const std::int64_t gradients = scores.gradient != nullptr ? values * context_.layout().free_count() : 0;
  const std::int64_t hessians =
      scores.hessian != nullptr ? values * math::triangle(context_.layout().free_count()) : 0;
  double* results = results_.reserve<double>(values + gradients + hessians);
  evaluate(resident, precision,
           {results, gradients > 0 ? results + values : nullptr,
            hessians > 0 ? results + values + gradients : nullptr});
  context_.stream.copy(results, values, scores.log_likelihood);
  context_.stream.copy(results + values, gradients, scores.gradient);
  context_.stream.copy(results + values + gradients, hessians, scores.hessian);
}

void Evaluator::memberships(const Sets& sets, double* probabilities) {
  if (sets.problems() == 0) return;
  const ResidentSets resident = make_resident(sets);
  const std::int64_t* matches = resident.pairing.group_of_set;
  const std::int64_t first_group =
      matches != nullptr ? download(context_.stream, matches) : sets.groups.first;
  const std::int64_t first_event = context_.events.start(first_group);
  const Range events{first_event, context_.events.start(first_group + resident.problems) - first_event};
  const std::int64_t count = events.count * context_.layout().component_count;
  const Memberships memberships{kIsGpu ? results_.reserve<double>(count) : probabilities, events};
  context_.stream.for_each(count, 1, FillWithNaN{memberships.probabilities});

  const SetReader reader = reader_of(resident);
  const std::int64_t batch =
      kWorkingBytes / 8 / (record_size(context_.layout(), Order::kValue) + context_.layout().constant_count);
  for (std::int64_t first = 0; first < resident.problems; first += batch) {
    const Prepared prepared = prepare(reader, {first, math::min(batch, resident.problems - first)},
                                      Order::kValue, Precision::kDouble);
    const Sums sums = context_.planner.reserve(context_.planner.plan(prepared.problems, kValueSlicing), 1);
    TilePlan plan = plans_.get(context_, Order::kValue);
    plan.pair_count = 0;  // Masked bins have one, which memberships do not need.
    const Pass pass{context_.groups(), context_.events.columns(),
                    prepared.records,  prepared.problems,
                    Order::kValue,     memberships};
    if (context_.layout().has_formula_shapes()) {
      sum_formulas({pass, model::Kinks::kExact}, plan, sums);
    } else {
      sum_tiles(context_, pass, plan, sums, nullptr);
    }
  }
  if (kIsGpu) context_.stream.copy(memberships.probabilities, count, probabilities);
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
