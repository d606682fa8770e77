#pragma once

// What a compiled shape gives. Other shapes are formulas; see catalogue.hpp.

#include <concepts>

#include "math/cholesky.hpp"
#include "math/random.hpp"
#include "math/record.hpp"
#include "model/segments.hpp"
#include "model/summary.hpp"

namespace bellfit::model {

using math::Matrix;
using math::Vector;

template <class Real, int D, bool Errors>
struct Event {
  static constexpr int kEntries = Errors ? math::triangle(D) : 1;
  Real x[D];
  Real covariance[kEntries];  ///< of its errors
};

/// factor * 2^exponent. The exponent carries the range, so that far events do not underflow.
template <class Real>
struct Power {
  Real exponent;
  Real factor = 1;
};

struct Prepared {
  /// The logarithm of the normalised density where `Term` gives 1; not finite if the parameters are no model.
  double log_peak = math::kNaN;
  bool suits_float = true;
  bool needs_renormalising = false;  ///< see `renormalise`
};

/// Float32 is used while the events' origin is at most this many widths from a location. Further out,
/// rounding the centred events would cost more than the 1e-6 that is promised.
inline constexpr double kFloatReach = 8;

/// Scratch rows, each with one entry for each event of a tile.
template <class Real>
struct Rows {
  Real* first;
  int pitch;

  BELLFIT_INLINE Real& operator()(int row, int lane) const { return first[row * pitch + lane]; }
  BELLFIT_INLINE Rows operator+(int rows) const { return {first + rows * pitch, pitch}; }
};

/// Where a shape puts the derivatives of its normalised log density. They are by its "locals": as many
/// quantities as it has parameters, in which the derivatives are simplest.
template <class Real>
struct ShapeRows {
  Rows<Real> score;
  Rows<Real> curvature;  ///< the Hessian's lower triangle, if the shape has such rows; then its spare rows
  bool wants_curvature;
  unsigned unwanted = 0;  ///< a bit for each local whose rows nobody reads

  BELLFIT_INLINE bool wants(int local) const { return (unwanted >> local & 1U) == 0; }
};

/// The tails from which a fit may have to start, since each can lead to a maximum of its own.
enum class Tail { kUsual, kFar, kSteep, kCount };

/// Roughly where a component's events are.
struct Guess {
  double centre[kMaxColumns];
  double width[kMaxColumns];
  double rho[math::triangle(kMaxColumns - 1)];
  bool leans_high = false;  ///< the side of a peak's longer tail
  Tail tail = Tail::kUsual;
  double mean_offset[kMaxColumns] = {};  ///< of its events from the centre, where the window cuts it
};

/// One that is convolved with them has `renormalise`, which corrects an event's exponent, and its rows, for
/// the window.
template <class S>
inline constexpr bool takes_errors = S::kErrors != ErrorsAre::kRefused;

/// The parts of a shape that most shapes do not need, and whose absence cannot give a wrong number.
struct ShapeDefaults {
  static constexpr int kMostColumns = kMaxColumns;
  /// The same for every event, which saves visiting them.
  static constexpr bool kIsConstant = false;

  static constexpr int extra_count(const Structure&) { return 0; }
  /// Whether the curvature differs from event to event in a way that the scores do not tell.
  static constexpr bool has_curvature_rows(const Structure&) { return false; }
  static constexpr int spare_rows(const Structure&) { return 0; }
};

/// The chain rule of a shape whose locals are its parameters.
struct LocalsAreParameters {
  /// Turns derivatives by the locals into derivatives by the parameters: multiplies by the Jacobian's
  /// transpose.
  BELLFIT_HD static void pull_back(int, Vector, math::Line) {}
  /// Adds the rest of the chain rule: the gradient by the locals times their second derivatives.
  BELLFIT_HD static void add_bending(int, Vector, Vector, Matrix) {}
};

/// In a template whose D is the number of columns, or 0 for any.
template <int D>
BELLFIT_INLINE int columns_of(const Layout& layout) {
  return D > 0 ? D : layout.columns;
}

/// The lanes of a tile of one event, for code that is shared with whole tiles.
struct OneEventTile {
  template <class Function>
  BELLFIT_INLINE void each(const Function& function) const {
    function(0);
  }
};

using EventSource = Event<double, 1, false> (*)(int lane);

template <class S>
concept Shape = std::derived_from<S, ShapeDefaults> &&
    requires(const Layout& layout, const Frame& frame, Vector parameters, Vector constants, Vector extras,
             Vector sums, double number, Matrix hessian, EventSource events, ShapeRows<double> rows,
             Guess guess, math::Random random, const double* values, double* point, const Interval* box) {
  { S::kErrors } -> std::convertible_to<ErrorsAre>;
  // Constants serve `Term`, and begin with one location for each column. Extras serve derivatives alone.
  { S::constant_count(layout) } -> std::same_as<int>;
  { S::prepare(frame, parameters, constants) } -> std::same_as<Prepared>;
  S::prepare_extras(frame, parameters, constants, extras);
  // The density, up to the constant in Prepared::log_peak, times 2^gain. These two also run on the numbers
  // of kernels/traced.hpp, and so take no branch on an event or a constant.
  {
    typename S::template Term<double, 1, false>(constants, number)(events(0))
    } -> std::same_as<Power<double>>;
  S::template differentiate<1, false>(OneEventTile{}, constants, extras, events, rows);
  // Adds the curvature that no rows hold, summed over events of that total weight and those total scores.
  S::add_curvature(layout, constants, extras, number, sums, hessian);
  S::pull_back(1, parameters, math::Line{sums});
  S::add_bending(1, parameters, sums, hessian);
  S::start(frame, guess, parameters);
  // From the parameters and, if not null, an error covariance, to at most math::kMaxTriangle numbers for
  // `draw`, whose argument is the number of columns if the bounded ones come first, and else 0.
  S::prepare_draw(layout, box, values, values, point);
  S::template draw<0>(layout, box, values, values, random, point);
  { S::log_mass(layout, values, values, box) } -> std::same_as<double>;
};

}  // namespace bellfit::model
