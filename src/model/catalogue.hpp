#pragma once

// A shape as a formula and a few facts. docs/shapes.md walks through adding one.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/model_options.hpp"
#include "expression/graph.hpp"
#include "model/layout.hpp"

namespace bellfit::model {

using expression::Symbol;
using Symbols = std::vector<Symbol>;

struct ParameterInfo {
  std::string name;  ///< without a label: "mean_x"
  Role role = Role::kPlain;
  int partner = kNone;  ///< as in Parameter, but counted from the shape's first
  int other_partner = kNone;
  /// Whether a factor must be above 0, or a plain parameter at least 0. Widths and scales always must.
  bool is_positive = false;
  int column = 0;  ///< among the shape's own
  int other_column = 0;
  bool has_natural_chart = false;
  bool is_hidden = false;  ///< it stands for a fact of a template
};

struct SymbolRange {
  Symbol lo;
  Symbol hi;
};
using SymbolBox = std::span<const SymbolRange>;

/// factor * exp(exponent). The exponent carries the range, so that far events do not underflow.
struct Density {
  Symbol exponent;
  Symbol factor = exponent.constant(1);
};

/// What a shape's formulas are made of, where it is used.
struct Site {
  Symbols columns;
  Symbols parameters;
  std::vector<SymbolRange> extents;  ///< the window, with open ends closed at the outermost events
  Symbols errors;                    ///< the event's covariance as a lower triangle, or none
  std::vector<bool> is_zero;         ///< for each parameter, whether an option fixes it there
  bool is_bounded = false;           ///< whether the window is closed in all its columns
  Symbols formulas;                  ///< of a user's shape, or of those among its parts

  Symbol x() const { return columns.front(); }
  /// From -1 to 1 across the window.
  Symbol across(Symbol place) const {
    const auto [lo, hi] = extents.front();
    return (place - (lo + hi) / 2) * (2 / (hi - lo));
  }
  template <std::size_t Count>
  std::array<Symbol, Count> take() const {
    return [&]<std::size_t... kPlaces>(std::index_sequence<kPlaces...>) {
      return std::array{parameters[kPlaces]...};
    }
    (std::make_index_sequence<Count>());
  }
};

/// Roughly where a component's events are in one column.
struct RoughColumn {
  Symbol centre;  ///< of a Gaussian that would pass for it; for a background, the mean
  Symbol width;
  Symbol mean;   ///< of its events in the window
  Symbol error;  ///< a typical one, or 0
  Symbol highest_event;
  SymbolRange extent;

  /// The mean, from -1 to 1 across the window.
  Symbol tilt() const { return (2 * mean - extent.lo - extent.hi) / (extent.hi - extent.lo); }
};
struct RoughShape : RoughColumn {
  std::vector<RoughColumn> columns;  ///< of which the base is the first
  Symbols correlations;
  Symbol leans_high;  ///< the side of a peak's longer tail
  Symbol tail;        ///< a Tail
  int parameter_count;
  Symbols given;  ///< the value at which the options fix or start each parameter, or NaN
  bool is_drawn;  ///< see Traits

  /// The value for the usual tail, for one that begins far out, and for a steep one.
  Symbol by_tail(double usual, double far, double steep) const {
    return choose(equal(tail, 0), usual, choose(equal(tail, 1), far, steep));
  }
};

/// What integrals and samplers must know to resolve a density.
struct Landmarks {
  /// x = centre + scale * sinh(w) spreads a peak and its tails over a few units of w.
  struct Stretch {
    Symbol centre;
    Symbol scale;
  };

  Symbols joints{};  ///< functions that vanish where it has a kink or a step
  Symbols places{};  ///< functions that vanish where it may have a narrow feature
  std::optional<Stretch> stretch{};
  std::optional<SymbolRange> support{};  ///< a finite range outside which it is 0
};

/// A density that is to be integrated numerically.
struct Integrand {
  struct Axis {
    Symbol variable;  ///< an input
    Landmarks landmarks;
    std::vector<SymbolRange> segments{};
  };

  Density density;
  std::vector<Axis> axes;  ///< the inner one first
  /// The inner axis is the whole line, over which two shapes are convolved.
  bool is_convolved = false;
};

/// The density of a shape that has no formula: the kernel, convolved with its template if it has one.
struct Convolution {
  /// Its outer axis is the column. For a template that is only moved, there is none.
  std::optional<Integrand> kernel;
  Symbol shift;  ///< which a kernel has in it
};

struct ShapeInfo;
using SharedShape = std::shared_ptr<const ShapeInfo>;

/// One of the shapes that are convolved. A shift counts as one.
struct ShapePart {
  SharedShape shape;  ///< null for a shift
  int order = 0;
  std::string prefix{};   ///< of its parameters' names
  bool is_moved = false;  ///< by a `shift` around it

  bool operator==(const ShapePart&) const = default;
};

struct ShapeInfo {
  enum Kind {
    kPeak,
    kSlope,   ///< a background that is an exponential, or nearly
    kCurved,  ///< any other
  };
  enum Reach {
    kAnyWindow,
    kEndsAtEvents,  ///< where the window is open
    kNeedsWindow,   ///< with both ends closed
  };
  enum Domain {
    kWholeLine,
    kFromZero,      ///< it is 0 below 0
    kAboveZero,     ///< and at 0
    kOnlyPositive,  ///< it has no meaning below 0
  };

  std::string name;
  std::string formula;  ///< of its density, for people; for a user's shape, as the user wrote it
  Kind kind;
  Reach reach;
  ErrorsAre errors;
  /// For its columns, and its order.
  std::function<std::vector<ParameterInfo>(std::span<const std::string> columns, int order)> parameters;
  /// Up to a factor that is the same all over the window.
  std::function<Density(const Site&)> density;
  /// The logarithm of that density's integral, whose ends may be infinite. Without it, that is taken
  /// numerically.
  std::function<Symbol(const Site&, SymbolBox)> log_mass{};
  std::function<Symbols(const RoughShape&)> start;
  std::function<Landmarks(const Site&)> landmarks{};
  /// What the parameters must meet, beyond their own ranges, and the same for people.
  std::function<Symbol(const Site&)> is_valid{};
  std::string further_limits{};
  /// If its factor can be negative, a cheap condition under which it is not.
  std::function<Symbol(const Site&)> is_surely_positive{};
  Domain domain = kWholeLine;
  int most_columns = 1;
  int most_order = 0;  ///< the N of chebyshev(N); 0 if it takes none
  bool is_users = false;

  // Only for a template, `conv` or `shift`; see convolution.hpp.
  std::vector<ShapePart> parts{};
  std::shared_ptr<const Template> histogram{};
  std::function<Convolution(const Site&)> convolution{};  ///< in the place of `density`
};

/// The library. It begins with the compiled shapes, in the order of `Shapes`.
std::span<const SharedShape> shape_catalogue();
/// The place in `Shapes`, or kFormulaShape.
int compiled_place(const ShapeInfo& shape);

}  // namespace bellfit::model
