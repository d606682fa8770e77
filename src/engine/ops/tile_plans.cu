// Which rows a tile has, and which products of them are summed.

#include "engine/ops/passes.hpp"
#include "model/formulas/density_programs.hpp"
#include "model/summed_pairs.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

TilePlan place_rows(const model::Structure& structure, Order order) {
  TilePlan plan{};
  int next =
      TilePlan::kEventRows + structure.columns + (structure.errors ? math::triangle(structure.columns) : 0);
  const auto take = [&](int rows) { return (next += rows) - rows; };
  plan.terms = take(structure.component_parameter_count);
  plan.weighted_terms =
      structure.weighting == Weighting::kNone ? plan.terms : take(structure.component_parameter_count);
  plan.scores = take(structure.component_parameter_count);
  plan.has_curvature = order == Order::kHessian;
  for (int k = 0; k < structure.component_count && order != Order::kValue && !structure.has_formula_shapes();
       ++k) {
    const model::Component& component = structure.components[k];
    plan.unwanted[k] = model::unwanted_locals(structure, k);
    plan.curvatures[k] = take(model::has_curvature_rows(structure, k) ? math::triangle(component.size) : 0);
    model::Shapes::visit(component.shape, [&](auto shape) { take(shape.spare_rows(structure)); });
  }
  plan.row_count = next;
  return plan;
}

RowPair rows_of(const model::Structure& structure, const TilePlan& plan, Order order, Destination to) {
  using enum model::PairKind;
  if (to.kind == kGradient) return {plan.terms + to.first, TilePlan::kWeightRow};
  if (to.kind == kOwnProduct) return {plan.weighted_terms + to.first, plan.scores + to.second};
  if (to.kind == kScoreProduct) {
    return {plan.weighted_terms + to.first,
            (order == Order::kScoreProducts ? plan.weighted_terms : plan.terms) + to.second};
  }
  const int k = structure.parameters[to.first].component;
  const int first = structure.components[k].first;
  return {plan.weighted_terms + to.first_amplitude,
          plan.curvatures[k] + math::lower(to.first - first, to.second - first)};
}

/// Calls `add(RowPair, Destination)` for each pair, in the order of the sums.
template <class Add>
void list_pairs(const model::Structure& structure, const TilePlan& plan, Order order, const Add& add) {
  model::each_summed_pair(structure, order, [&](Destination::Kind kind, int i, int j, bool has_curvature) {
    const Destination to = Destination::of(structure, kind, i, j, has_curvature);
    add(rows_of(structure, plan, order, to), to);
  });
}

/// In a model of formulas, the rows are those of a tape.
template <class Add>
void list_formula_pairs(const model::Layout& layout, Order order, const Add& add) {
  const model::PassProgram& pass = model::densities_of(layout).passes[static_cast<int>(order)];
  const int* rows = layout[pass.events.results];
  for (const model::SummedPair& pair : std::span(layout[pass.pairs], pass.pair_count)) {
    add({rows[pair.first_result], rows[pair.second_result]},
        Destination::of(layout, pair.kind, pair.first, pair.second, pair.has_curvature));
  }
}

}  // namespace

const TilePlan& TilePlans::get(Context& context, Order order) {
  Entry& entry = entries_[static_cast<int>(order)];
  if (entry.layout == context.shared_layout()) return entry.plan;
  entry.layout = nullptr;
  const model::Layout& layout = context.layout();
  std::vector<RowPair> pairs;
  std::vector<Destination> destinations;
  const auto add = [&](RowPair pair, Destination destination) {
    pairs.push_back({pair.first * TileThreads::kPitch, pair.second * TileThreads::kPitch});
    destinations.push_back(destination);
  };
  TilePlan& plan = entry.plan = place_rows(layout, order);
  layout.has_formula_shapes() ? list_formula_pairs(layout, order, add) : list_pairs(layout, plan, order, add);
  plan.pair_count = static_cast<int>(pairs.size());
  for (int pair = plan.pair_count - 2; pair >= 0; --pair)
    pairs[pair].alike += pairs[pair].first == pairs[pair + 1].first ? pairs[pair + 1].alike : 0;
  plan.pairs = upload(context.stream, entry.pairs, pairs.data(), plan.pair_count);
  plan.destinations = upload(context.stream, entry.destinations, destinations.data(), plan.pair_count);
  entry.layout = context.shared_layout();
  return plan;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
