#include "engine/ops/pair_list.hpp"
#include "model/formulas/density_programs.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// In a model of formulas, the rows are those of a tape.
template <class Add>
void list_formula_pairs(const model::Layout& layout, Order order, const Add& add) {
  const model::PassProgram& pass = model::densities_of(layout).passes[static_cast<int>(order)];
  const auto offset_of = [&](int result) {
    return layout[pass.events.results][result] * TileThreads::kPitch;
  };
  for (const model::SummedPair& pair : std::span(layout[pass.pairs], pass.pair_count)) {
    add({offset_of(pair.first_result), offset_of(pair.second_result)},
        destination_of(layout, pair.kind, pair.first, pair.second, pair.has_curvature ? 1 : 0));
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
    pairs.push_back(pair);
    destinations.push_back(destination);
  };
  TilePlan& plan = entry.plan = place_rows(layout, order, is_small_model(layout, order));
  layout.has_formula_shapes() ? list_formula_pairs(layout, order, add) : list_pairs(layout, plan, order, add);
  plan.pair_count = static_cast<int>(pairs.size());
  plan.pairs = upload(context.stream, entry.pairs, pairs.data(), plan.pair_count);
  plan.destinations = upload(context.stream, entry.destinations, destinations.data(), plan.pair_count);
  entry.layout = context.shared_layout();
  return plan;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
