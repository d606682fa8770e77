// The careful pass: TileThreads for each (set, slice), which takes 32 events at a time. It writes each
// event's terms into rows of scratch memory, and then sums the products of the pairs of rows that the plan
// lists. So a model of any size needs no more registers than a small one. Densities are summed relative to
// each event's largest.

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::Component;
using model::Rows;

template <int D, bool Errors>
class Tile {
 public:
  BELLFIT_INLINE Tile(const TileInputs& inputs, const TileThreads& tile_threads, std::int64_t slot)
      : inputs_(inputs),
        layout_(*inputs.layout),
        plan_(inputs.plan),
        tile_threads_(tile_threads),
        rows_{tile_threads.scratch, TileThreads::kPitch},
        parameters_(inputs.sets.parameters[slot]),
        constants_(inputs.sets.constants.interleaved(slot)) {}

  BELLFIT_INLINE void stage(std::int64_t first, int count) const {
    load_events(first, count);
    for (int k = 0; k < layout_.component_count; ++k) stage_exponent(k);
    for (int k = 0; k < layout_.component_count; ++k) add_density(layout_.components[k]);
    add_logarithm();
    if (plan_.pair_count == 0 && inputs_.memberships.probabilities == nullptr) return;
    for (int k = 0; k < layout_.component_count; ++k) stage_terms(layout_.components[k]);
    if (inputs_.memberships.probabilities != nullptr) write_memberships(first, count);
  }

  BELLFIT_INLINE model::Event<double, D, Errors> operator()(int lane) const {
    model::Event<double, D, Errors> event;
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) event.x[c] = rows_(TilePlan::kEventRows + c, lane);
    if constexpr (Errors) {
      BELLFIT_UNROLL
      for (int entry = 0; entry < event.kEntries; ++entry)
        event.covariance[entry] = rows_(TilePlan::kEventRows + D + entry, lane);
    }
    return event;
  }

 private:
  /// Lanes past the end repeat the first event, with a weight of 0.
  BELLFIT_INLINE void load_events(std::int64_t first, int count) const {
    const auto load = [&](const double* column, int row) {
      const double filler = column[first];
      tile_threads_.each([&](int lane) {
        const double value = column[first + lane];
        rows_(row, lane) = lane < count ? value : filler;
      });
    };
    const Columns<double>& events = inputs_.events;
    for (int c = 0; c < D; ++c) load(events.values[c], TilePlan::kEventRows + c);
    for (int entry = 0; entry < math::triangle(D) && Errors; ++entry)
      load(events.covariance[entry], TilePlan::kEventRows + D + entry);
    tile_threads_.each([&](int lane) {
      rows_(TilePlan::kWeightRow, lane) = lane < count ? 1 : 0;
      rows_(TilePlan::kTopRow, lane) = -math::kInfinity;
      rows_(TilePlan::kDensityRow, lane) = 0;
    });
    if (events.weights == nullptr || inputs_.memberships.probabilities != nullptr) return;
    tile_threads_.each([&](int lane) { rows_(TilePlan::kWeightRow, lane) *= events.weights[first + lane]; });
  }

  // Until the terms are known, an amplitude's rows hold its component's exponent and factor.
  BELLFIT_INLINE Rows exponent_of(const Component& component) const {
    return rows_ + (plan_.terms + component.amplitude());
  }
  BELLFIT_INLINE Rows factor_of(const Component& component) const {
    return rows_ + (plan_.scores + component.amplitude());
  }

  BELLFIT_INLINE void stage_exponent(int k) const {
    const Component& component = layout_.components[k];
    const Rows exponent = exponent_of(component);
    const model::ShapeRows own{rows_ + (plan_.scores + component.first), rows_ + plan_.curvatures[k],
                               plan_.has_curvature};
    if (model::is_absent(component, constants_)) {
      tile_threads_.each([&](int lane) { exponent(0, lane) = -math::kInfinity; });
      for (int i = 0; i <= component.size; ++i) tile_threads_.each([&](int lane) { own.score(i, lane) = 0; });
      return;
    }
    model::visit_shape<D, Errors>(
        component, [&](auto shape) BELLFIT_INLINE_IN_LEAF { stage_shape<decltype(shape)>(component, own); });
    if (parameters_[component.amplitude()] == 0) return;
    tile_threads_.each([&](int lane) {
      rows_(TilePlan::kTopRow, lane) = math::max(exponent(0, lane), rows_(TilePlan::kTopRow, lane));
    });
  }

  template <class Shape>
  BELLFIT_INLINE void stage_shape(const Component& component, const model::ShapeRows& own) const {
    const math::Vector constants = model::shape_constants(component, constants_);
    const Rows exponent = exponent_of(component);
    const Rows factor = factor_of(component);
    const auto term = model::term_of<Shape, D, Errors>(component, constants_, model::kLevel);
    tile_threads_.each([&](int lane) {
      const model::Power<double> power = term((*this)(lane));
      exponent(0, lane) = power.exponent;
      factor(0, lane) = power.factor;
    });
    const bool differentiates = plan_.pair_count > 0;
    if (differentiates)
      Shape::template differentiate<D, Errors>(tile_threads_, constants, constants_ + component.extras, *this,
                                               own);
    if constexpr (Errors && Shape::kErrors == model::ErrorsAre::kConvolved) {
      if (model::route_of(constants_) != model::Route::kCareful) return;
      tile_threads_.each([&](int lane) {
        const model::ShapeRows copy = own;
        Shape::renormalise(layout_, constants, (*this)(lane), exponent(0, lane),
                           differentiates ? &copy : nullptr, lane);
      });
    }
  }

  /// Leaves |A| p, relative to the event's top, in the exponent's row.
  BELLFIT_INLINE void add_density(const Component& component) const {
    const double amplitude = parameters_[component.amplitude()];
    const double sign = amplitude > 0 ? 1 : amplitude < 0 ? -1 : 0;
    const Rows exponent = exponent_of(component);
    const Rows factor = factor_of(component);
    tile_threads_.each([&](int lane) {
      const double relative = exponent(0, lane) - rows_(TilePlan::kTopRow, lane);
      exponent(0, lane) = factor(0, lane) * model::relative_density(relative);
      rows_(TilePlan::kDensityRow, lane) += sign * exponent(0, lane);
    });
  }

  /// Leaves the density's reciprocal in its row, or 0 for an event of weight 0.
  BELLFIT_INLINE void add_logarithm() const {
    const double scale = constants_[model::kScale];
    tile_threads_.each([&](int lane) {
      const double weight = rows_(TilePlan::kWeightRow, lane);
      const double density = rows_(TilePlan::kDensityRow, lane);
      const double logarithm =
          math::fast_log(density) + (rows_(TilePlan::kTopRow, lane) + scale) * math::kLn2;
      const double term = density > 1e-300 && density < 1e300 ? weight * logarithm : math::kNaN;
      const double inverse = math::fast_reciprocal(density);
      rows_(TilePlan::kTotalRow, lane) += weight != 0 ? term : 0;
      rows_(TilePlan::kDensityRow, lane) = weight != 0 ? inverse : 0;
    });
  }

  BELLFIT_INLINE void stage_terms(const Component& component) const {
    const double amplitude = parameters_[component.amplitude()];
    const double inverse = amplitude == 0 ? 1 : 1 / std::abs(amplitude);
    const Rows u = exponent_of(component);
    const Rows terms = rows_ + plan_.terms;
    const Rows scores = rows_ + plan_.scores;
    tile_threads_.each([&](int lane) { u(0, lane) *= rows_(TilePlan::kDensityRow, lane) * inverse; });
    const int end = component.amplitude();
    for (int p = component.first; p < end && plan_.pair_count > 0; ++p) {
      tile_threads_.each([&](int lane) { terms(p, lane) = u(0, lane) * scores(p, lane); });
    }
    const Rows weighted = rows_ + plan_.weighted_terms;
    for (int p = component.first; p <= end && plan_.pair_count > 0 && plan_.weighted_terms != plan_.terms;
         ++p) {
      tile_threads_.each(
          [&](int lane) { weighted(p, lane) = rows_(TilePlan::kWeightRow, lane) * terms(p, lane); });
    }
  }

  BELLFIT_INLINE void write_memberships(std::int64_t first, int count) const {
    const Memberships& memberships = inputs_.memberships;
    for (int k = 0; k < layout_.component_count; ++k) {
      const Component& component = layout_.components[k];
      double* column =
          memberships.probabilities + k * memberships.events.count + (first - memberships.events.first);
      tile_threads_.each([&](int lane) {
        if (lane < count) column[lane] = parameters_[component.amplitude()] * exponent_of(component)(0, lane);
      });
    }
  }

  const TileInputs& inputs_;
  const model::Layout& layout_;
  const TilePlan& plan_;
  TileThreads tile_threads_;
  Rows rows_;
  math::Vector parameters_;
  math::Vector constants_;
};

template <int D, bool Errors>
BELLFIT_LEAF void sum_item(const TileInputs& inputs, const TileThreads& tile_threads, const Item& item,
                           std::int64_t slot, double* results) {
  const TilePlan& plan = inputs.plan;
  const Tile<D, Errors> tile(inputs, tile_threads, slot);
  double* total = tile_threads.scratch + TilePlan::kTotalRow * TileThreads::kPitch;
  double* sums = tile_threads.scratch + plan.row_count * TileThreads::kPitch;
  if (tile_threads.fills_rows()) tile_threads.each([&](int lane) { total[lane] = 0; });
  tile_threads.clear_sums(plan.pair_count, sums);
  for (std::int64_t first = item.begin; first < item.end; first += kTile) {
    if (tile_threads.fills_rows())
      tile.stage(first, static_cast<int>(math::min<std::int64_t>(item.end - first, kTile)));
    tile_threads.add_products(plan.pairs, plan.pair_count, sums);
  }
  tile_threads.write_sums(total, plan.pair_count, sums, results);
}

template <int D, bool Errors>
struct SumTiles : TileInputs {
  static constexpr bool kIsCommon = D <= 2;  ///< and so worth compiling twice

  BELLFIT_DEVICE void operator()(const TileThreads& tile_threads, std::int64_t index) const {
    Item item = sums.items[index];
    if (!item.exists() || (only_failed && !std::isnan(*sums.of_item(index)))) return;
    const std::int64_t slot = sums.items.problems.slot(item.problem);
    if (model::route_of(sets.constants.interleaved(slot)) == model::Route::kNoModel) item.end = item.begin;
    sum_item<D, Errors>(*this, tile_threads, item, slot, sums.of_item(index));
  }
};

}  // namespace

void sum_tiles(Context& context, const TilePlan& plan, const SetRecords& sets, const Sums& sums,
               const std::int64_t* wanted, Memberships memberships) {
  const model::Layout& layout = context.layout();
  const TileInputs inputs{
      context.groups().layout, context.events.columns(), sets, plan, sums, wanted != nullptr, memberships};
  if (plan.is_small) return sum_small_model(context, inputs);
  const TileSize size{plan.row_count * TileThreads::kPitch + plan.pair_count * TileThreads::kPartsOfSum,
                      plan.pair_count};
  const std::int64_t cost =
      context.planner.typical_length(sums.items.slicing) * (4 + (plan.row_count + plan.pair_count) / 10);
  with_columns(layout.columns, [&](auto columns) {
    constexpr int kColumns = decltype(columns)::value;
    if (layout.errors) {
      context.stream.for_each_tile(sums.items.count, cost, size, wanted, SumTiles<kColumns, true>{inputs});
    } else {
      context.stream.for_each_tile(sums.items.count, cost, size, wanted, SumTiles<kColumns, false>{inputs});
    }
  });
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
