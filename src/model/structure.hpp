#pragma once

// The part of a model that decides loops and indices: its components, parameters and variables.

#include <cstdint>

#include "bellfit/events.hpp"
#include "math/portable.hpp"

namespace bellfit::model {

inline constexpr int kMaxComponents = 16;
inline constexpr int kMaxShapeParameters = kMaxColumns + math::triangle(kMaxColumns);
inline constexpr int kMaxUserParameters = 200;
/// Beside its shape's, a component has an amplitude and a share, and so may a nested sum.
inline constexpr int kMaxParameters = kMaxComponents * (kMaxShapeParameters + 4) + kMaxUserParameters;
inline constexpr int kMaxGaps = 8;
inline constexpr int kMaxCovariates = 16;
inline constexpr int kNone = -1;
/// The place in `Shapes`.
inline constexpr int kGaussShape = 0;
/// The shape of every component in a model that needs more than the compiled shapes; see
/// density_programs.hpp.
inline constexpr int kFormulaShape = -1;

/// The steps of known structures need no code for gaps and formulas. The code for those must be gone before
/// calls are inlined, or nvcc finds the lambdas around it too large to inline, the structure stops being a
/// constant, and the build takes an hour.
constexpr bool kMayHaveGapsOrFormulas = !math::kInlinesAll;

/// What kind of quantity a parameter is, which is all that the fitter needs to know of a shape.
enum class Role : std::uint8_t {
  kLocation,
  kWidth,
  kCorrelation,
  kSlope,
  kFactor,     ///< a pure number that keeps its sign and may be infinite, such as an exponent
  kScale,      ///< any other positive number, such as a lifetime
  kAmplitude,  ///< a fraction of all events, or a yield
  kShare,      ///< a part's fraction of a nested sum
  kPlain,      ///< any real number, such as a --parameter
  kOffset,     ///< a distance by which a shape is moved, such as the mean of a convolution's part
};

/// What a shape makes of each event's measurement errors.
enum class ErrorsAre {
  kRefused,
  kIgnored,  ///< smearing a smooth background leaves its form as it is
  kConvolved,
};

/// What a pass over the events sums.
enum class Order : std::uint8_t {
  kValue,
  kGradient,
  kHessian,        ///< only the entries that the layout's variables need
  kScoreProducts,  ///< the sum of w^2 s s^T in the Hessian's place
};
inline constexpr int kOrders = static_cast<int>(Order::kScoreProducts) + 1;

/// What a sum over the events is a part of; see chain_rule.hpp.
/// The last three are of the model's content of the masked bins, and come after all others.
enum class PairKind : std::int16_t {
  kGradient,
  kScoreProduct,
  kOwnProduct,  ///< of two locals of one compiled shape, with the part of the curvature that the scores tell
  kCurvature,
  kMasked,
  kMaskedGradient,
  kMaskedCurvature
};

/// What the rows of a group are; see bins.hpp.
enum class Measure : std::uint8_t { kEvents, kBins, kMaskedBins };

/// Where a parameter moves a kink of the density, log L has one at each event, and the exact Hessian between
/// them misses most of its curvature. Averaged, the Hessian has what those kinks are expected to add.
enum class Kinks : bool { kExact, kAveraged };

/// A shape in the sum that the tree of a model is flattened to. Its parameters are consecutive: those of the
/// shape, then the amplitude.
struct Component {
  int shape = 0;         ///< the place in `Shapes`, or kFormulaShape
  int first = 0;         ///< parameter
  int size = 0;          ///< the number of the shape's parameters
  int free_size = 0;     ///< the number of different variables that its events must determine
  int own_size = 0;      ///< of those that no other component shares
  int constants = 0;     ///< where its constants begin in a set's record; see `place_constants`
  int extras = 0;        ///< the same for those that only derivatives need
  bool is_peak = false;  ///< in some column

  BELLFIT_HD constexpr int amplitude() const { return first + size; }
  bool operator==(const Component&) const = default;
};

/// It is free, which gives it a variable, or a formula of others, or else fixed.
struct Parameter {
  Role role = Role::kAmplitude;
  /// A location and a width whose density is an exponential family in mean / sigma^2 and 1 / sigma^2.
  bool has_natural_chart = false;
  /// A width that has correlations which are not fixed.
  bool is_coupled = false;
  /// It moves a kink or a step of the density, so that log L has one wherever that passes an event.
  bool moves_joint = false;
  int component = 0;     ///< for a nested sum, the first of its own
  int column = 0;        ///< that it describes; for a correlation, the first of the two
  int other_column = 0;  ///< a correlation's second
  /// A location's width, a width's location, a correlation's first width, the amplitude that a share is of,
  /// or the factor whose infinity leaves this factor without effect.
  int partner = kNone;
  int other_partner = kNone;  ///< a correlation's second width, or another width of the same peak
  int variable = kNone;
  int formula = kNone;
  double fixed_value = 0;  ///< NaN unless it is the same for every group and set

  BELLFIT_HD constexpr bool is_fixed() const { return variable == kNone && formula == kNone; }
  BELLFIT_HD constexpr bool is_zero() const { return is_fixed() && fixed_value == 0; }
  bool operator==(const Parameter&) const = default;
};

/// What the fitter varies: a free parameter and those that equal it.
struct Variable {
  int parameter = 0;  ///< the one that the others are tied to
  int copies = 1;     ///< the number of its parameters

  bool operator==(const Variable&) const = default;
};

/// The columns that are bounded at either end, or have a gap.
struct Window {
  int count = 0;
  int column[kMaxColumns] = {};  ///< in order
  bool has_gaps = false;

  bool operator==(const Window&) const = default;
};

/// All that decides the loops and the indices in the work on a set. For the commonest models it is known to
/// the compiler; see known_structures.hpp.
struct Structure {
  int columns = 0;
  bool extended = false;
  /// Whether the fitter must keep the terms' fractions summing to 1. If one of them is a formula, then so is
  /// the last, and it need not.
  bool balances_fractions = false;
  bool errors = false;
  Weighting weighting = Weighting::kNone;
  Window window;

  int component_count = 0;
  int term_count = 0;  ///< of the outermost sum
  /// The components' parameters come first. Those of nested sums and of --parameter follow, and reach the
  /// density only through formulas.
  int component_parameter_count = 0;
  int parameter_count = 0;
  int variable_count = 0;
  int formula_count = 0;
  int constraint_count = 0;
  int constant_count = 0;  ///< see `place_constants`
  int extra_count = 0;

  Component components[kMaxComponents];
  /// Each term's amplitude. Without `extended`, users do not see the last: the rest of 1. It is a variable
  /// from 0 up, unless no other fraction is free.
  int terms[kMaxComponents] = {};
  Parameter parameters[kMaxParameters];
  Variable variables[kMaxParameters];  ///< in the order of the output; the last term's fraction comes last

  BELLFIT_INLINE constexpr int formulas() const { return kMayHaveGapsOrFormulas ? formula_count : 0; }
  BELLFIT_INLINE constexpr bool has_formula_shapes() const {
    return kMayHaveGapsOrFormulas && components[0].shape == kFormulaShape;
  }
  /// Of a location or a width: the second width of a peak that has two, which lets either be 0.
  BELLFIT_INLINE constexpr int second_width(int p) const {
    if (!has_formula_shapes()) return kNone;
    const int width = parameters[p].role == Role::kWidth ? p : parameters[p].partner;
    return width == kNone ? kNone : parameters[width].other_partner;
  }
  BELLFIT_INLINE constexpr bool may_be_zero(int width) const {
    return errors || second_width(width) != kNone;
  }
  BELLFIT_INLINE constexpr int last_term() const { return terms[term_count - 1]; }
  /// The number of variables that users see.
  BELLFIT_INLINE constexpr int free_count() const {
    return variable_count - (!extended && parameters[last_term()].variable != kNone ? 1 : 0);
  }
  bool operator==(const Structure&) const = default;
};

}  // namespace bellfit::model
