#pragma once

#include "math/draw.hpp"
#include "math/jet.hpp"
#include "model/shape.hpp"

namespace bellfit::model {

/// A normal core with a power-law tail. With z = (x - mean) / sigma, a = alpha and y = -z - a, the log
/// density is -z^2 / 2 for y <= 0, and -a^2 / 2 - n log u with u = 1 + y a / n beyond. A negative alpha
/// mirrors it. An infinite n makes the tail exponential. An infinite alpha leaves none, and n may then be
/// missing.
///
/// Constants: the mean, sign(alpha) / sigma, |alpha|, n. Extras: the log normaliser's gradient and Hessian.
struct CrystalBall : ShapeDefaults, LocalsAreParameters {
  static constexpr ErrorsAre kErrors = ErrorsAre::kRefused;
  static constexpr int kMostColumns = 1;
  enum { kMean, kSigma, kAlpha, kPower, kCount };

  static constexpr int constant_count(const Structure&) { return kCount; }
  static constexpr int extra_count(const Structure&) { return kCount + math::triangle(kCount); }
  static constexpr bool has_curvature_rows(const Structure&) { return true; }

  BELLFIT_HD static Prepared prepare(const Frame& frame, Vector given, Vector constants) {
    const Finite set(given);
    if (!(set[kSigma] > 0 && std::abs(set[kAlpha]) > 0 && set[kPower] > 0)) return {};
    constants[kMean] = set[kMean];
    constants[kSigma] = std::copysign(1 / set[kSigma], set[kAlpha]);
    constants[kAlpha] = std::abs(set[kAlpha]);
    constants[kPower] = set[kPower];
    const double reach = std::abs(set[kMean] - frame.events.origin(0)) / set[kSigma];
    return {-log_normaliser(frame.layout, set).value, reach < kFloatReach};
  }

  BELLFIT_HD static void prepare_extras(const Frame& frame, Vector set, Vector, Vector extras) {
    const Jet log_mass = log_normaliser(frame.layout, Finite(set));
    for (int i = 0; i < kCount; ++i) extras[i] = log_mass.gradient[i];
    for (int i = 0; i < math::triangle(kCount); ++i) extras[kCount + i] = log_mass.hessian[i];
  }

  template <class Real, int D, bool Errors>
  struct Term {
    Real gain, mean, scale, a, n, a_over_n;

    BELLFIT_INLINE Term(math::Fields<Real> constants, Real gain)
        : gain(gain),
          mean(constants[kMean]),
          scale(constants[kSigma]),
          a(constants[kAlpha]),
          n(constants[kPower]),
          a_over_n(a / n) {}

    /// log(1 + t), with what rounding took from the sum put back, since a large n multiplies it.
    BELLFIT_INLINE static Real log_one_plus(Real t) {
      return math::fast_log(1 + t) + (t - ((1 + t) - 1)) / (1 + t);
    }

    struct Place {
      Real z;
      Real y;  ///< or 0 in the core
      Real t;  ///< u - 1
      Real v;  ///< 1 / u, or 0 in the core, where alpha and n do nothing
    };
    BELLFIT_INLINE Place place(const Event<Real, D, Errors>& event) const {
      const Real z = (event.x[0] - mean) * scale;
      const Real y = math::max(-z - a, Real(0));
      const Real t = y * a_over_n;
      return {z, y, t, math::choose<Real>(y > 0, 1 / (1 + t), 0)};
    }

    BELLFIT_INLINE Power<Real> operator()(const Event<Real, D, Errors>& event) const {
      const auto [z, y, t, v] = place(event);
      const Real tail = n * log_one_plus(t);
      return {gain - Real(math::kLog2E) * (math::square(math::max(z, -a)) / 2 + tail)};
    }
  };

  template <int D, bool Errors, class TileThreads, class Real, class Events>
  BELLFIT_INLINE static void differentiate(const TileThreads& tile, math::Fields<Real> constants,
                                           math::Fields<Real> extras, const Events& events,
                                           ShapeRows<Real> rows) {
    using math::choose;
    const Term<Real, D, Errors> term(constants, 0);
    const Real a = term.a;
    const Real inverse_n = 1 / term.n;
    const Real sign = choose<Real>(term.scale < 0, -1, 1);
    const Real inverse_sigma = sign * term.scale;
    // l_ stands for the log density's derivatives by z, a and n, and z_ for those of z.
    const Real z_mean = -term.scale;
    const auto put = [&](int i, int j, int lane, Real value) {
      rows.curvature(math::lower(i, j), lane) = value;
    };
    const Real extra[] = {extras[kMean], extras[kSigma], extras[kAlpha], extras[kPower]};
    tile.each([&](int lane) BELLFIT_INLINE_IN_LEAF {
      const auto [z, y, t, v] = term.place(events(lane));
      const Real u_a = (y - a) * inverse_n;
      const Real l_z = choose<Real>(y > 0, a * v, -z);
      const Real l_zz = choose<Real>(y > 0, a * term.a_over_n * v * v, -1);
      const Real l_za = sign * v * (1 - a * u_a * v);
      const Real z_sigma = -z * inverse_sigma;
      rows.score(kMean, lane) = l_z * z_mean - extra[kMean];
      rows.score(kSigma, lane) = l_z * z_sigma - extra[kSigma];
      rows.score(kAlpha, lane) = choose<Real>(y > 0, -sign * (a + (y - a) * v), 0) - extra[kAlpha];
      put(kMean, kMean, lane, l_zz * z_mean * z_mean);
      put(kSigma, kMean, lane, (l_zz * z_sigma - l_z * inverse_sigma) * z_mean);
      put(kSigma, kSigma, lane, (l_zz * z_sigma - 2 * l_z * inverse_sigma) * z_sigma);
      put(kAlpha, kMean, lane, l_za * z_mean);
      put(kAlpha, kSigma, lane, l_za * z_sigma);
      put(kAlpha, kAlpha, lane, choose<Real>(y > 0, 2 * v - 1 + (y - a) * u_a * v * v, 0));
    });
    if (!rows.wants(kPower)) return;  // It is often fixed, and takes a logarithm.
    tile.each([&](int lane) BELLFIT_INLINE_IN_LEAF {
      const auto [z, y, t, v] = term.place(events(lane));
      const Real u_n = -t * inverse_n;
      const Real l_zn = -a * u_n * v * v;
      rows.score(kPower, lane) = t * v - term.log_one_plus(t) - extra[kPower];
      put(kPower, kMean, lane, l_zn * z_mean);
      put(kPower, kSigma, lane, l_zn * (-z * inverse_sigma));
      put(kPower, kAlpha, lane, sign * (y - a) * u_n * v * v);
      put(kPower, kPower, lane, -u_n * t * v * v);
    });
  }

  BELLFIT_HD static void add_curvature(const Structure&, Vector, Vector extras, double weight, Vector,
                                       Matrix hessian) {
    for (int i = 0; i < kCount; ++i) {
      for (int j = 0; j <= i; ++j) hessian.add_symmetric(i, j, -weight * extras[kCount + math::lower(i, j)]);
    }
  }

  BELLFIT_HD static void start(const Frame&, const Guess& guess, Vector set) {
    set[kMean] = guess.centre[0];
    set[kSigma] = guess.width[0];
    const double alpha = guess.tail == Tail::kUsual ? 1.2 : guess.tail == Tail::kFar ? 2.4 : 1.7;
    set[kAlpha] = guess.leans_high ? -alpha : alpha;
    set[kPower] = guess.tail == Tail::kSteep ? 30 : 3;
  }

  BELLFIT_HD static void prepare_draw(const Layout&, const Interval* box, const double* set, const double*,
                                      double* tail_share) {
    const Masses masses{Finite(set), box[0]};
    *tail_share = masses.has_tail() ? std::exp(masses.log_tail().value - masses.log_total().value) : 0;
  }

  template <int D>
  BELLFIT_INLINE static void draw(const Layout&, const Interval* box, const double* given,
                                  const double* tail_share, math::Random& random, double* x) {
    const Finite set(given);
    const double a = std::abs(set[kAlpha]);
    const double n = set[kPower];
    const math::Span span = span_of(set, box[0]);
    double z = 0;
    if (random.uniform() < *tail_share) {
      // log u is exponentially distributed, at the rate n - 1.
      const double near = std::log1p(math::max(-span.hi - a, 0.0) * a / n);
      const double length = std::log1p((-span.lo - a) * a / n) - near;
      const double place = math::Decay{std::abs(n - 1) * length}.quantile(random.uniform());
      z = -a - std::expm1(near + length * (n > 1 ? place : 1 - place)) * n / a;
    } else {
      z = math::draw_normal(random, core_of(span, a));
    }
    x[0] = set[kMean] + z * std::copysign(set[kSigma], set[kAlpha]);
  }

  BELLFIT_HD static double log_mass(const Layout&, const double* set, const double*, const Interval* box) {
    return Masses(Finite(set), box[0]).log_total().value;
  }

 private:
  using Jet = math::Jet<kCount>;

  /// A set with infinities replaced by a number that gives the same density to every digit.
  struct Finite {
    static constexpr double kHuge = 1e40;
    double values[kCount];

    template <class Set>
    BELLFIT_HD explicit Finite(const Set& set) : values{set[kMean], set[kSigma], set[kAlpha], set[kPower]} {
      if (std::abs(values[kAlpha]) > kHuge) values[kAlpha] = std::copysign(kHuge, values[kAlpha]);
      if (values[kPower] > kHuge || (std::abs(values[kAlpha]) == kHuge && std::isnan(values[kPower])))
        values[kPower] = kHuge;
    }
    BELLFIT_HD double operator[](int i) const { return values[i]; }
  };

  BELLFIT_HD static Jet log_normaliser(const Layout& layout, const Finite& set) {
    const Segments& segments = layout.segments[0];
    Jet sum = Masses(set, segments.of[0]).log_total();
    for (int i = 1; kMayHaveGapsOrFormulas && i < segments.count; ++i)
      sum = log_add(sum, Masses(set, segments.of[i]).log_total());
    return sum;
  }

  template <class Set>
  BELLFIT_HD static math::Span span_of(const Set& set, Interval range) {
    const auto span = math::Span::of(range.lo, range.hi, set[kMean], set[kSigma]);
    return set[kAlpha] > 0 ? span : span.mirrored();
  }
  BELLFIT_HD static math::Span core_of(math::Span span, double a) {
    return span.lo < -a ? math::Span{-a, span.hi, span.hi + a} : span;
  }

  /// The logarithms of the masses of the core and of the tail in a range, with their derivatives.
  class Masses {
   public:
    template <class Set>
    BELLFIT_HD Masses(const Set& set, Interval range)
        : span_(span_of(set, range)),
          sigma_(Jet::variable(set[kSigma], kSigma)),
          a_(Jet::variable(set[kAlpha], kAlpha) * std::copysign(1.0, set[kAlpha])),
          n_(Jet::variable(set[kPower], kPower)),
          mean_offset_(Jet::variable(0, kMean) * std::copysign(1.0, set[kAlpha])) {}

    BELLFIT_HD bool has_tail() const { return span_.lo < -a_.value; }
    BELLFIT_OUTLINED Jet log_total() const {
      if (!has_tail()) return log_core();
      return span_.hi > -a_.value ? log_add(log_core(), log_tail()) : log_tail();
    }

    /// With l = log u, the integral over z is exp(-a^2 / 2) n / a times that of exp((1 - n) l) over l.
    BELLFIT_OUTLINED Jet log_tail() const {
      const auto log_u = [&](double z) { return log1p(-(edge(z) + a_) * a_ / n_); };
      const Jet near = span_.hi < -a_.value ? log_u(span_.hi) : Jet{};
      const Jet length = log_u(span_.lo) - near;
      const Jet growth = (-n_ + 1) * length;
      const math::Decay decay{std::abs(growth.value)};
      const Jet log_mean =
          growth.through(decay.log_mass() + math::max(growth.value, 0.0),
                         growth.value > 0 ? 1 - decay.mean() : decay.mean(), decay.variance());
      return log(sigma_ * n_ * length / a_) + a_ * a_ * -0.5 + (-n_ + 1) * near + log_mean;
    }

   private:
    /// z at a fixed x, as a function of the parameters.
    BELLFIT_HD Jet edge(double z) const { return (-mean_offset_ + z * sigma_.value) / sigma_; }

    BELLFIT_OUTLINED Jet log_core() const {
      const double log_mass = math::log_normal_mass(core_of(span_, a_.value));
      const auto change = [&](const Jet& z) {
        const double density = std::exp(math::log_normal_density(z.value) - log_mass);
        return z.through(0, density, -z.value * density);
      };
      const Jet relative = change(edge(span_.hi)) - change(has_tail() ? -a_ : edge(span_.lo));
      return log1p(relative) + log(sigma_) + (log_mass + math::kLogSqrtTwoPi);
    }

    math::Span span_;
    Jet sigma_, a_, n_;
    Jet mean_offset_;  ///< from its present value, in the direction of z
  };
};

}  // namespace bellfit::model
