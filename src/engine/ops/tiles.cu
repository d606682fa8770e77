// The careful pass: TileThreads for each (set, slice), which takes 32 events at a time. It writes each
// event's terms into rows of scratch memory, and then sums the products of the pairs of rows that the plan
// lists. So a model of any size needs no more registers than a small one. Densities are summed relative to
// each event's largest.

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::Component;
using Rows = model::Rows<double>;
using ShapeRows = model::ShapeRows<double>;

struct TileInputs : Pass {
  TilePlan plan;
  Sums sums;
  bool only_failed;
};

template <int D, bool Errors>
class Tile {
 public:
  BELLFIT_INLINE Tile(const TileInputs& inputs, const TileThreads& tile_threads, std::int64_t problem)
      : inputs_(inputs),
        layout_(*inputs.groups.layout),
        plan_(inputs.plan),
        tile_threads_(tile_threads),
        rows_{tile_threads.scratch, TileThreads::kPitch},
        parameters_(inputs.parameters(problem)),
        constants_(inputs.constants(problem)),
        weights_(inputs.column(model::input::kWeight)) {}

  BELLFIT_INLINE void begin() const {
    tile_threads_.each([&](int lane) {
      rows_(TilePlan::kTotalRow, lane) = 0;
      rows_(TilePlan::kProductRow, lane) = 1;
    });
  }
  /// Leaves the sums of w log f in the total's row.
  BELLFIT_INLINE void end() const {
    tile_threads_.each([&](int lane) {
      double& total = rows_(TilePlan::kTotalRow, lane);
      total = total * math::kLn2 + math::fast_log(rows_(TilePlan::kProductRow, lane));
    });
  }

  BELLFIT_INLINE void stage(std::int64_t first, int count) const {
    load_events(first, count);
    for (int k = 0; k < layout_.component_count; ++k) stage_exponent(k);
    if (layout_.component_count == 2) {
      add_both_densities(layout_.components[0], layout_.components[1]);
    } else {
      for (int k = 0; k < layout_.component_count; ++k) add_density(layout_.components[k]);
    }
    weights_ == nullptr ? multiply_densities() : add_logarithms();
    if (plan_.pair_count == 0 && inputs_.memberships.probabilities == nullptr) return;
    for (int k = 0; k < layout_.component_count; ++k) stage_terms(k);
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
    if (weights_ == nullptr) return;
    tile_threads_.each([&](int lane) { rows_(TilePlan::kWeightRow, lane) *= weights_[first + lane]; });
  }

  // Until the terms are known, an amplitude's rows hold its component's exponent and factor. Only errors
  // give a factor other than 1.
  BELLFIT_INLINE Rows exponent_of(const Component& component) const {
    return rows_ + (plan_.terms + component.amplitude());
  }
  BELLFIT_INLINE Rows factor_of(const Component& component) const {
    return rows_ + (plan_.scores + component.amplitude());
  }

  BELLFIT_INLINE void stage_exponent(int k) const {
    const Component& component = layout_.components[k];
    const Rows exponent = exponent_of(component);
    const ShapeRows own{rows_ + (plan_.scores + component.first), rows_ + plan_.curvatures[k],
                        plan_.has_curvature, plan_.unwanted[k]};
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
  BELLFIT_INLINE void stage_shape(const Component& component, const ShapeRows& own) const {
    const math::Vector constants = model::shape_constants(component, constants_);
    const Rows exponent = exponent_of(component);
    const Rows factor = factor_of(component);
    const auto term = model::term_of<Shape, D, Errors>(component, constants_, model::kLevel);
    tile_threads_.each([&](int lane) {
      const model::Power<double> power = term((*this)(lane));
      exponent(0, lane) = power.exponent;
      if constexpr (Errors) factor(0, lane) = power.factor;
    });
    const bool differentiates = plan_.pair_count > 0;
    if (differentiates)
      Shape::template differentiate<D, Errors>(tile_threads_, constants, constants_ + component.extras, *this,
                                               own);
    if constexpr (Errors && Shape::kErrors == model::ErrorsAre::kConvolved) {
      if (model::route_of(constants_) != model::Route::kCareful) return;
      tile_threads_.each([&](int lane) {
        const ShapeRows copy = own;
        Shape::renormalise(layout_, constants, (*this)(lane), exponent(0, lane),
                           differentiates ? &copy : nullptr, lane);
      });
    }
  }

  BELLFIT_INLINE double sign_of(const Component& component) const {
    const double amplitude = parameters_[component.amplitude()];
    return amplitude > 0 ? 1 : amplitude < 0 ? -1 : 0;
  }

  /// Leaves |A| p, relative to the event's top, in the exponent's row.
  BELLFIT_INLINE void add_density(const Component& component) const {
    const double sign = sign_of(component);
    const Rows exponent = exponent_of(component);
    const Rows factor = factor_of(component);
    tile_threads_.each([&](int lane) {
      const double relative = exponent(0, lane) - rows_(TilePlan::kTopRow, lane);
      exponent(0, lane) = (Errors ? factor(0, lane) : 1) * model::relative_density(relative);
      rows_(TilePlan::kDensityRow, lane) += sign * exponent(0, lane);
    });
  }
  /// The same for two components. One of them is the top, so only the other needs an exponential.
  BELLFIT_INLINE void add_both_densities(const Component& first, const Component& second) const {
    const double signs[] = {sign_of(first), sign_of(second)};
    const Rows exponents[] = {exponent_of(first), exponent_of(second)};
    const Rows factors[] = {factor_of(first), factor_of(second)};
    tile_threads_.each([&](int lane) BELLFIT_INLINE_IN_LEAF {
      const double lead = exponents[0](0, lane) - exponents[1](0, lane);
      const bool is_top = exponents[0](0, lane) == rows_(TilePlan::kTopRow, lane);
      const double other = model::relative_density(is_top ? -lead : lead);
      const double one = (Errors ? factors[0](0, lane) : 1) * (is_top ? 1 : other);
      const double two = (Errors ? factors[1](0, lane) : 1) * (is_top ? other : 1);
      exponents[0](0, lane) = one;
      exponents[1](0, lane) = two;
      rows_(TilePlan::kDensityRow, lane) = signs[0] * one + signs[1] * two;
    });
  }

  BELLFIT_INLINE static bool is_usable(double density) { return density > 1e-300 && density < 1e300; }

  // These two add to the total, which is in base 2, and leave the density's reciprocal in its row, or 0 for
  // an event of weight 0.

  /// Without weights no logarithm is needed: the product's row keeps the mantissa, and the total the rest.
  BELLFIT_INLINE void multiply_densities() const {
    const double scale = constants_[model::kScale];
    tile_threads_.each([&](int lane) {
      const bool counts = rows_(TilePlan::kWeightRow, lane) != 0;
      const double density = rows_(TilePlan::kDensityRow, lane);
      const auto [mantissa, exponent] =
          math::split(rows_(TilePlan::kProductRow, lane) * (counts ? density : 1));
      const double power = rows_(TilePlan::kTopRow, lane) + scale;
      const double inverse = math::fast_reciprocal(density);
      rows_(TilePlan::kProductRow, lane) = mantissa;
      rows_(TilePlan::kTotalRow, lane) += exponent + (!counts ? 0 : is_usable(density) ? power : math::kNaN);
      rows_(TilePlan::kDensityRow, lane) = counts ? inverse : 0;
    });
  }
  BELLFIT_INLINE void add_logarithms() const {
    const double scale = constants_[model::kScale];
    tile_threads_.each([&](int lane) {
      const double weight = rows_(TilePlan::kWeightRow, lane);
      const double density = rows_(TilePlan::kDensityRow, lane);
      const double logarithm =
          math::fast_log(density) * math::kLog2E + (rows_(TilePlan::kTopRow, lane) + scale);
      const double term = is_usable(density) ? weight * logarithm : math::kNaN;
      const double inverse = math::fast_reciprocal(density);
      rows_(TilePlan::kTotalRow, lane) += weight != 0 ? term : 0;
      rows_(TilePlan::kDensityRow, lane) = weight != 0 ? inverse : 0;
    });
  }

  BELLFIT_INLINE void stage_terms(int k) const {
    const Component& component = layout_.components[k];
    const double amplitude = parameters_[component.amplitude()];
    const double inverse = amplitude == 0 ? 1 : 1 / std::abs(amplitude);
    const Rows u = exponent_of(component);
    const Rows terms = rows_ + plan_.terms;
    const Rows scores = rows_ + plan_.scores;
    const Rows weighted = rows_ + plan_.weighted_terms;
    tile_threads_.each([&](int lane) { u(0, lane) *= rows_(TilePlan::kDensityRow, lane) * inverse; });
    unsigned unwanted = plan_.unwanted[k];
    for (int p = component.first; p <= component.amplitude() && plan_.pair_count > 0; ++p, unwanted >>= 1) {
      if ((unwanted & 1U) != 0) continue;
      if (p < component.amplitude()) {
        tile_threads_.each([&](int lane) {
          const double term = terms(p, lane) = u(0, lane) * scores(p, lane);
          scores(p, lane) -= amplitude * term;
        });
      }
      if (plan_.weighted_terms == plan_.terms) continue;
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
  const double* weights_;
};

template <int D, bool Errors>
BELLFIT_LEAF void sum_item(const TileInputs& inputs, const TileThreads& tile_threads, const Item& item,
                           double* results) {
  const TilePlan& plan = inputs.plan;
  const Tile<D, Errors> tile(inputs, tile_threads, item.problem);
  double* total = tile_threads.scratch + TilePlan::kTotalRow * TileThreads::kPitch;
  double* sums = tile_threads.scratch + plan.row_count * TileThreads::kPitch;
  if (tile_threads.fills_rows()) tile.begin();
  tile_threads.clear_sums(plan.pair_count, sums);
  for (std::int64_t first = item.begin; first < item.end; first += kTile) {
    if (tile_threads.fills_rows())
      tile.stage(first, static_cast<int>(math::min<std::int64_t>(item.end - first, kTile)));
    tile_threads.add_products(plan.pairs, plan.pair_count, sums);
  }
  if (tile_threads.fills_rows()) tile.end();
  tile_threads.write_sums(total, plan.pair_count, sums, results);
}

template <int D, bool Errors>
struct SumTiles : TileInputs {
  static constexpr bool kIsCommon = D <= 2;  ///< and so worth compiling twice

  BELLFIT_DEVICE void operator()(const TileThreads& tile_threads, std::int64_t index) const {
    Item item = sums.items[index];
    if (!item.exists() || (only_failed && !std::isnan(*sums.of_item(index)))) return;
    if (!is_model(item.problem)) item.end = item.begin;
    sum_item<D, Errors>(*this, tile_threads, item, sums.of_item(index));
  }
};

}  // namespace

void sum_tiles(Context& context, const Pass& pass, const TilePlan& plan, const Sums& sums,
               const std::int64_t* wanted) {
  const model::Layout& layout = context.layout();
  const TileInputs inputs{pass, plan, sums, wanted != nullptr};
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
