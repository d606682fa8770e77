// The careful pass for the commonest fits: a Gaussian and one other component, without errors or weights.
// Their sums fit in registers, which makes the pass several times faster than with rows in scratch memory. It
// takes the same terms from the same shapes, and gives the same pairs in the same order as pair_list.hpp
// lists them.

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

template <int D, class Other, int OtherSize, bool Hessian>
struct SmallModel {
  static constexpr int kColumns = D;
  static constexpr int kFirstAmplitude = model::GaussIndex{D}.count();
  static constexpr int kCount = kFirstAmplitude + OtherSize + 2;
  static constexpr int kPairs =
      kCount +
      (Hessian ? math::triangle(kCount) + math::triangle(kFirstAmplitude) + math::triangle(OtherSize) : 0);
  static constexpr int kParts = SliceThreads::kPartsOfSum;
  using Event = model::Event<double, D, false>;

  template <class Shape>
  struct Part {
    math::Vector constants;
    math::Vector extras;
    typename Shape::template Term<double, D, false> term;
    double sign;
    double inverse;  ///< of |amplitude|, or 1 for 0, as in model::kLevel

    BELLFIT_INLINE Part(const model::Component& component, math::Vector parameters, math::Vector all)
        : constants(model::shape_constants(component, all)),
          extras(all + component.extras),
          term(model::term_of<Shape, D, false>(component, all, model::kLevel)),
          sign(parameters[component.amplitude()] == 0
                   ? 0
                   : std::copysign(1.0, parameters[component.amplitude()])),

          inverse(sign == 0 ? 1 : sign / parameters[component.amplitude()]) {}

    BELLFIT_INLINE void score(const Event& event, double* scores) const {
      Shape::template differentiate<D, false>(model::OneEventTile{}, constants, extras,
                                              [&](int) { return event; }, {{scores, 1}, {scores, 0}, false});
    }
  };

  Part<model::Gauss> gauss;
  Part<Other> other;
  double handicap;            ///< of the Gaussian; it keeps a component of amplitude 0 from being the top
  double product[kParts];     ///< of the densities relative to their tops, between 1 and 2
  double power[kParts] = {};  ///< of 2, that has been taken out of it
  double sums[kPairs][kParts] = {};

  BELLFIT_INLINE SmallModel(const model::Layout& layout, math::Vector parameters, math::Vector constants)
      : gauss(layout.components[0], parameters, constants),
        other(layout.components[1], parameters, constants),
        handicap(gauss.sign == 0   ? math::kInfinity
                 : other.sign == 0 ? -math::kInfinity
                                   : 0) {
    for (double& part : product) part = 1;
  }

  /// The work is in three loops, since in one the CPU would wait for each event's long chain of operations.
  /// Those past the end take the filler's place, and then count for nothing.
  BELLFIT_INLINE void add(const SliceThreads& threads, const Columns<double>& events, const Event& filler,
                          std::int64_t first, std::int64_t count) {
    constexpr int kOwnEvents = SliceThreads::kEventsPerThread;
    double x[D][kOwnEvents], top[kOwnEvents], own[kOwnEvents], others[kOwnEvents];
    const auto event_in = [&](std::int64_t slot) {
      Event event;
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) event.x[c] = x[c][slot];
      return event;
    };
    const double* columns[D];
    for (int c = 0; c < D; ++c) {
      columns[c] = events.values[c] + first;
      fetch_early(columns[c] + kPadding / 2);
    }

    // With two components, the larger is the top, and only the other needs an exponential.
    threads.each_event(count, [&](std::int64_t i, std::int64_t slot, std::int64_t) {
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) {
        const double value = columns[c][i];
        x[c][slot] = i < count ? value : filler.x[c];
      }
      const double first_exponent = math::max(gauss.term(event_in(slot)).exponent, -1e300);
      const double second_exponent = math::max(other.term(event_in(slot)).exponent, -1e300);
      const double lead = first_exponent - second_exponent;
      const bool leads = lead > handicap;
      const double lesser = model::relative_density(leads ? -lead : lead);
      top[slot] = leads ? first_exponent : second_exponent;
      own[slot] = leads ? 1 : lesser;
      others[slot] = leads ? lesser : 1;
    });
    double first_u[kOwnEvents], second_u[kOwnEvents];
    threads.each_event(count, [&](std::int64_t i, std::int64_t slot, std::int64_t part) {
      const double sum = gauss.sign * own[slot] + other.sign * others[slot];
      const double density = i < count ? sum : 1;
      const double power_of_top = i < count ? top[slot] : 0;
      multiply(density, density > 1e-300 ? power_of_top : math::kNaN, part);
      const double reciprocal = math::fast_reciprocal(density);
      const double inverse = i < count ? reciprocal : 0;
      first_u[slot] = own[slot] * gauss.inverse * inverse;
      second_u[slot] = others[slot] * other.inverse * inverse;
    });
    threads.each_event(count, [&](std::int64_t, std::int64_t slot, std::int64_t part) {
      double scores[kCount];
      gauss.score(event_in(slot), scores);
      other.score(event_in(slot), scores + kFirstAmplitude + 1);
      add_pairs(scores, first_u[slot], second_u[slot], part);
    });
  }

  BELLFIT_INLINE void multiply(double density, double top, std::int64_t part) {
    const auto [mantissa, exponent] = math::split(product[part] * density);
    product[part] = mantissa;
    power[part] += top + exponent;
  }

  BELLFIT_INLINE void add_pairs(const double* scores, double first_u, double second_u, std::int64_t part) {
    double terms[kCount];
    int pair = 0;
    BELLFIT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const bool is_amplitude = i == kFirstAmplitude || i == kCount - 1;
      const int first = i <= kFirstAmplitude ? 0 : kFirstAmplitude + 1;
      terms[i] = (first == 0 ? first_u : second_u) * (is_amplitude ? 1 : scores[i]);
      sums[pair++][part] += terms[i];
      if constexpr (Hessian) {
        BELLFIT_UNROLL
        for (int j = 0; j < kCount; ++j) {
          if (j <= i) sums[pair++][part] += terms[i] * terms[j];
          if (j <= i && j >= first && !is_amplitude) sums[pair++][part] += terms[i] * scores[j];
        }
      }
    }
  }
};

template <class Model>
BELLFIT_LEAF void sum_small_item(const TileInputs& inputs, const SliceThreads& threads, const Item& item,
                                 std::int64_t slot, double* results) {
  const math::Vector constants = inputs.sets.constants.interleaved(slot);
  Model model(*inputs.layout, inputs.sets.parameters[slot], constants);
  typename Model::Event filler;
  for (int c = 0; c < Model::kColumns; ++c) filler.x[c] = inputs.events.values[c][item.begin];
  for (std::int64_t first = item.begin; first < item.end; first += SliceThreads::kEventsInStep) {
    model.add(threads, inputs.events, filler, first,
              math::min<std::int64_t>(item.end - first, SliceThreads::kEventsInStep));
  }
  BELLFIT_EACH_EVENT
  for (int part = 0; part < Model::kParts; ++part)
    model.power[part] = model.power[part] * math::kLn2 + math::fast_log(model.product[part]);
  const double log_scales =
      static_cast<double>(item.end - item.begin) * constants[model::kScale] * math::kLn2;
  threads.write_parts(model.power, log_scales, model.sums, results);
}

template <class Model>
struct SumSmallModel : TileInputs {
  BELLFIT_DEVICE void operator()(const SliceThreads& threads, std::int64_t index) const {
    const Item item = sums.items[index];
    if (!item.exists()) return;
    const std::int64_t slot = sums.items.problems.slot(item.problem);
    if (model::route_of(sets.constants.interleaved(slot)) == model::Route::kNoModel) return;
    sum_small_item<Model>(*this, threads, item, slot, sums.of_item(index));
  }
};

/// Calls `function(Model*)` with the layout's small model, if it has one.
template <bool Hessian, class Function>
void visit_small_model(const model::Layout& layout, const Function& function) {
  if (layout.component_count != 2 || layout.components[0].shape != model::kGaussShape || layout.errors ||
      layout.weighting != Weighting::kNone) {
    return;
  }
  model::Shapes::visit(layout.components[1].shape, [&]<class Other>(Other) {
    constexpr bool kIsFlat = std::is_same_v<Other, model::Flat>;
    constexpr int kSize = kIsFlat ? 0 : std::is_same_v<Other, model::Exponential> ? 1 : 2;
    if constexpr (kSize < 2 || std::is_same_v<Other, model::Gauss>) {
      if (layout.columns == 1) function(static_cast<SmallModel<1, Other, kSize, Hessian>*>(nullptr));
    }
    if constexpr (kIsFlat) {
      if (layout.columns == 2) function(static_cast<SmallModel<2, Other, 0, Hessian>*>(nullptr));
    }
  });
}

}  // namespace

bool is_small_model(const model::Layout& layout, Order order) {
  bool found = false;
  if (order != Order::kValue && order != Order::kScoreProducts)
    visit_small_model<true>(layout, [&](auto*) { found = true; });
  return found;
}

void sum_small_model(Context& context, const TileInputs& inputs) {
  const std::int64_t cost = 3 * context.planner.typical_length(inputs.sums.items.slicing);
  const auto run = [&]<class Model>(Model*) {
    context.stream.for_each_slice(inputs.sums.items.count, cost, SumSmallModel<Model>{inputs});
  };
  if (inputs.plan.has_curvature) return visit_small_model<true>(context.layout(), run);
  visit_small_model<false>(context.layout(), run);
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
