#include "engine/ops/pair_list.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

const TilePlan& TilePlans::get(Context& context, Order order) {
  Entry& entry = entries_[static_cast<int>(order)];
  if (entry.layout == context.shared_layout()) return entry.plan;
  entry.layout = nullptr;
  const model::Layout& layout = context.layout();
  TilePlan& plan = entry.plan = place_rows(layout, order, is_small_model(layout, order));
  std::vector<RowPair> pairs;
  std::vector<Destination> destinations;
  list_pairs(layout, plan, order, [&](RowPair pair, Destination destination) {
    pairs.push_back(pair);
    destinations.push_back(destination);
  });
  plan.pair_count = static_cast<int>(pairs.size());
  plan.pairs = upload(context.stream, entry.pairs, pairs.data(), plan.pair_count);
  plan.destinations = upload(context.stream, entry.destinations, destinations.data(), plan.pair_count);
  entry.layout = context.shared_layout();
  return plan;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
