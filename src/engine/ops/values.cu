// The fast pass: a thread for each (set, slice). Neighbouring threads have different sets and read the same
// events. Without weights it takes no logarithm per event: it multiplies the densities, each divided by the
// set's highest peak, and moves the product's exponent into an integer after every four. Two negative
// densities would cancel there, but no compiled shape is negative, and a set with a negative amplitude takes
// another model::Route.

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

template <class Real, int D, bool Errors>
class SliceSum {
  using Format = math::Format<Real>;
  using Bits = typename Format::Bits;
  static constexpr int kWidth = kLanes<Real>;
  /// A component's constants are loaded once for so many events, whose densities wait in registers.
  static constexpr int kBatch = !kIsGpu                ? 4 * kWidth
                                : D > (Errors ? 2 : 4) ? 4
                                                       : (Errors  ? 4
                                                          : D > 2 ? 8
                                                                  : 16) *
                                                             (Format::kDouble ? 1 : 2);
  static constexpr bool kMayPreloadGauss = kIsGpu && D <= 2 && !Errors;
  /// See float_shift.
  static constexpr int kAlignment = kIsGpu && !Format::kDouble ? 4 : 1;
  /// If a product of four is no smaller and no factor is larger, whatever underflowed in them was negligible.
  static constexpr Real kLeastProduct = Real(Format::kDouble ? 0x1p-800 : 0x1p-80);
  static constexpr Real kMostDensity = Real(Format::kDouble ? 0x1p30 : 0x1p6);

 public:
  /// The sum of w log f, or NaN.
  BELLFIT_INLINE static double of(const model::Layout& layout, math::Fields<Real> constants, double log_scale,
                                  const Columns<Real>& events, std::int64_t begin, std::int64_t end) {
    SliceSum sum;
    const Preloaded preloaded(layout, constants);
    std::int64_t first = begin;
    if (kMayPreloadGauss && preloaded.has_gauss && preloaded.end == 1 && events.weights == nullptr) {
      // One Gaussian on a floor, where the choices below would be a sixth of the instructions.
      for (; first + kBatch <= end; first += kBatch) {
        Real density[kBatch];
        prefetch(events, first + kBatch);
        fill(density, preloaded.floor);
        add_term(preloaded.gauss, events, first, density);
        sum.multiply(density, kBatch);
      }
    }
    for (; first < end; first += kBatch) {
      Real density[kBatch];
      prefetch(events, first + kBatch);
      add_components(layout, constants, preloaded, events, first, density);
      const int count = static_cast<int>(math::min<std::int64_t>(end - first, kBatch));
      if (events.weights != nullptr) {
        sum.add_logarithms(density, events.weights + first, count);
      } else {
        sum.multiply(density, count);
      }
    }
    return sum.total(log_scale, events.weights != nullptr ? 0 : end - begin);
  }

 private:
  BELLFIT_INLINE SliceSum() {
    for (int lane = 0; lane < kWidth; ++lane) mantissa_[lane] = 1;
  }

  struct alignas(kAlignment * sizeof(Real)) Pack {
    Real values[kAlignment];
  };
  BELLFIT_INLINE static Pack load(const Real* from) {
    if constexpr (kAlignment == 1) {
      return {*from};
    } else {
      return *reinterpret_cast<const Pack*>(from);
    }
  }

  /// A block's warps read the same events at about the same time, so all of them would wait for the first.
  BELLFIT_INLINE static void prefetch(const Columns<Real>& events, std::int64_t event) {
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) fetch_early(events.values[c] + event);
  }

  using GaussTerm = model::Gauss::Term<Real, D, Errors>;

  /// What stays in registers from batch to batch. That includes a first Gaussian if it is a small one, for
  /// which loading the constants again would cost a quarter of the time.
  struct Preloaded {
    Real floor;
    bool has_gauss;
    int end = 0;  ///< of the components that are not constant
    GaussTerm gauss;

    BELLFIT_INLINE Preloaded(const model::Layout& layout, math::Fields<Real> constants)
        : floor(constants[model::kFloor]),
          has_gauss(kMayPreloadGauss && layout.components[0].shape == model::kGaussShape),
          gauss(has_gauss
                    ? model::term_of<model::Gauss, D, Errors>(layout.components[0], constants, model::kGain)
                    : GaussTerm()) {
      for (int k = 0; k < layout.component_count; ++k) {
        model::Shapes::visit(layout.components[k].shape,
                             [&](auto shape) { end = shape.kIsConstant ? end : k + 1; });
      }
    }
  };

  BELLFIT_INLINE static void add_components(const model::Layout& layout, math::Fields<Real> constants,
                                            const Preloaded& preloaded, const Columns<Real>& events,
                                            std::int64_t first, Real* density) {
    fill(density, preloaded.floor);
    if (kMayPreloadGauss && preloaded.has_gauss) add_term(preloaded.gauss, events, first, density);
    for (int k = preloaded.has_gauss ? 1 : 0; k < preloaded.end; ++k) {
      model::visit_shape<D, Errors>(layout.components[k], [&](auto shape) BELLFIT_INLINE_IN_LEAF {
        using Shape = decltype(shape);
        if constexpr (!Shape::kIsConstant)
          add_term(model::term_of<Shape, D, Errors>(layout.components[k], constants, model::kGain), events,
                   first, density);
      });
    }
    if constexpr (Errors) {
      BELLFIT_EACH_EVENT
      for (int e = 0; e < kBatch; ++e) density[e] = density[e] < kMostDensity ? density[e] : 0;
    }
  }

  BELLFIT_INLINE static void fill(Real* density, Real value) {
    BELLFIT_EACH_EVENT
    for (int e = 0; e < kBatch; ++e) density[e] = value;
  }

  template <class Term>
  BELLFIT_INLINE static void add_term(const Term& term, const Columns<Real>& events, std::int64_t first,
                                      Real* density) {
    BELLFIT_EACH_EVENT
    for (int e = 0; e < kBatch; e += kAlignment) add_pack(term, events, first + e, density + e);
  }

  template <class Term>
  BELLFIT_INLINE static void add_pack(const Term& term, const Columns<Real>& events, std::int64_t first,
                                      Real* density) {
    using Event = model::Event<Real, D, Errors>;
    Pack values[D];
    [[maybe_unused]] Pack covariance[Event::kEntries];
    BELLFIT_UNROLL
    for (int c = 0; c < D; ++c) values[c] = load(events.values[c] + first);
    if constexpr (Errors) {
      BELLFIT_UNROLL
      for (int entry = 0; entry < Event::kEntries; ++entry)
        covariance[entry] = load(events.covariance[entry] + first);
    }
    BELLFIT_UNROLL
    for (int i = 0; i < kAlignment; ++i) {
      Event event;
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) event.x[c] = values[c].values[i];
      if constexpr (Errors) {
        BELLFIT_UNROLL
        for (int entry = 0; entry < Event::kEntries; ++entry)
          event.covariance[entry] = covariance[entry].values[i];
      }
      const model::Power<Real> power = term(event);
      density[i] += power.factor * math::fast_exp2(power.exponent);
    }
  }

  BELLFIT_INLINE void multiply(Real* density, int count) {
    if (count < kBatch) {
      BELLFIT_EACH_EVENT
      for (int e = 0; e < kBatch; ++e) density[e] = e < count ? density[e] : 1;
    }
    BELLFIT_UNROLL
    for (int quad = 0; quad < kBatch; quad += 4 * kWidth) {
      BELLFIT_EACH_LANE
      for (int lane = 0; lane < kWidth; ++lane) {
        const Real* four = density + quad + lane;
        const Real product =
            (four[0] * four[kWidth]) * (four[2 * kWidth] * four[3 * kWidth]) * mantissa_[lane];
        const Bits bits = math::bit_cast<Bits>(product);
        failed_[lane] = product >= kLeastProduct ? failed_[lane] : 1;
        exponent_[lane] += static_cast<Exponent>(bits >> Format::kMantissaBits) - Format::kBias;
        mantissa_[lane] = math::bit_cast<Real>((bits & Format::kMantissaMask) | Format::kOne);
      }
    }
  }

  BELLFIT_INLINE void add_logarithms(Real* density, const Real* weights, int count) {
    Real weight[kBatch];
    BELLFIT_EACH_EVENT
    for (int e = 0; e < kBatch; ++e) {
      const Real given = weights[e];
      weight[e] = e < count ? given : 0;
      const Real counted = weight[e] != 0 ? density[e] : 1;
      density[e] = counted >= kLeastProduct ? weight[e] * math::fast_log(counted) : Real(math::kNaN);
    }
    BELLFIT_UNROLL
    for (int quad = 0; quad < kBatch; quad += 4 * kWidth) {
      BELLFIT_EACH_LANE
      for (int lane = 0; lane < kWidth; ++lane) {
        const auto sum = [&](const Real* four) {
          return (four[0] + four[kWidth]) + (four[2 * kWidth] + four[3 * kWidth]);
        };
        logarithms_[lane] += sum(density + quad + lane);
        weight_[lane] += sum(weight + quad + lane);
      }
    }
  }

  BELLFIT_INLINE double total(double log_scale, std::int64_t unweighted_events) const {
    double product = 1;
    double sum = 0;
    auto weight = static_cast<double>(unweighted_events);
    for (int lane = 0; lane < kWidth; ++lane) {
      product *= mantissa_[lane];
      sum += failed_[lane] != 0 ? math::kNaN
                                : logarithms_[lane] + static_cast<double>(exponent_[lane]) * math::kLn2;
      weight += weight_[lane];
    }
    sum += math::fast_log(product);
    const double result = sum + weight * log_scale;
    if (Format::kDouble) return result;
    // A float's error is relative to the scaled logarithm, which may be far larger than the one that is
    // wanted. Weights may also have left the range of floats.
    const bool is_accurate = std::abs(sum) <= 3 * (std::abs(weight) + std::abs(result));
    return is_accurate && std::abs(weight) > 1e-25 && std::abs(result) < 1e300 ? result : math::kNaN;
  }

  using Exponent = std::conditional_t<kIsGpu, int, std::make_signed_t<Bits>>;
  Real mantissa_[kWidth];
  Exponent exponent_[kWidth] = {};
  Exponent failed_[kWidth] = {};
  double logarithms_[kWidth] = {};
  double weight_[kWidth] = {};
};

template <class Real, int D, bool Errors>
BELLFIT_LEAF double sum_slice(const model::Layout& layout, math::Fields<Real> constants, double log_scale,
                              const Columns<Real>& events, std::int64_t begin, std::int64_t end) {
  return SliceSum<Real, D, Errors>::of(layout, constants, log_scale, events, begin, end);
}

template <class Real, int D, bool Errors>
struct SumValues {
  const model::Layout* layout;
  Columns<Real> events;
  math::Records<double> constants;
  math::Records<Real> own_constants;
  Sums sums;
  const std::int64_t* wanted;
  std::int64_t* failed;

  BELLFIT_DEVICE void operator()(std::int64_t index) const {
    if (wanted != nullptr && *wanted == 0) return;
    const Item item = sums.items[index];
    double& sum = *sums.of_item(index);
    if (!item.exists() || (wanted != nullptr && !std::isnan(sum))) return;
    const std::int64_t slot = sums.items.problems.slot(item.problem);
    const model::Route route = model::route_of(constants.interleaved(slot));
    if (route <= (math::Format<Real>::kDouble ? model::Route::kDouble : model::Route::kFloat)) {
      const double log_scale = constants.interleaved(slot)[model::kScale] * math::kLn2;
      const std::int64_t shift =
          math::Format<Real>::kDouble ? 0 : float_shift(item.group, sums.items.group_starts[item.group]);
      sum = sum_slice<Real, D, Errors>(*layout, own_constants.interleaved(slot), log_scale, events,
                                       item.begin + shift, item.end + shift);
    } else {
      sum = route == model::Route::kNoModel ? 0 : math::kNaN;
    }
    if (std::isnan(sum)) raise_flag(failed);
  }
};

template <class Real>
void launch(Context& context, const Columns<Real>& events, const SetRecords& sets, math::Records<Real> own,
            const Sums& sums, const std::int64_t* wanted, std::int64_t* failed) {
  const model::Layout& layout = context.layout();
  const std::int64_t cost = context.planner.typical_length(kValueSlicing) * layout.component_count;
  with_columns(layout.columns, [&](auto columns) {
    constexpr int kColumns = decltype(columns)::value;
    const model::Layout* resident = context.groups().layout;
    if (layout.errors) {
      context.stream.for_each_leaf(
          sums.items.count, cost,
          SumValues<Real, kColumns, true>{resident, events, sets.constants, own, sums, wanted, failed});
    } else {
      context.stream.for_each_leaf(
          sums.items.count, cost,
          SumValues<Real, kColumns, false>{resident, events, sets.constants, own, sums, wanted, failed});
    }
  });
}

}  // namespace

void sum_values(Context& context, Precision precision, const SetRecords& sets, const Sums& sums,
                const std::int64_t* wanted, std::int64_t* failed) {
  if (precision == Precision::kSingle)
    return launch(context, context.events.floats(), sets, sets.floats, sums, wanted, failed);
  launch(context, context.events.columns(), sets, sets.constants, sums, wanted, failed);
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
