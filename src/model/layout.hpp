#pragma once

// A model as plain data, which is copied to the device as it is.

#include <cstdint>

#include "bellfit/events.hpp"
#include "math/portable.hpp"

namespace bellfit::model {

inline constexpr int kMaxComponents = 16;
inline constexpr int kMaxShapeParameters = kMaxColumns + math::triangle(kMaxColumns);
inline constexpr int kMaxParameters = kMaxComponents * (kMaxShapeParameters + 1);
inline constexpr int kNone = -1;

/// What kind of quantity a parameter is, which is all that the fitter needs to know of a shape.
enum class Role : std::uint8_t {
  kLocation,
  kWidth,
  kCorrelation,
  kSlope,
  kFactor,     ///< a pure number that keeps its sign, such as an exponent
  kAmplitude,  ///< a fraction or a yield
};

/// Its parameters are consecutive: those of the shape, then the amplitude. A shape lists its locations first,
/// one per column, then its widths, then its correlations.
struct Component {
  int shape = 0;      ///< the place in `Shapes`
  int first = 0;      ///< parameter
  int size = 0;       ///< the number of the shape's parameters
  int free_size = 0;  ///< the number of different variables among them
  int own_size = 0;   ///< of those that no other component shares
  int constants = 0;  ///< where its constants begin in a set's record; see `place_constants`
  int extras = 0;     ///< the same for those that only derivatives need

  BELLFIT_HD constexpr int amplitude() const { return first + size; }
  bool operator==(const Component&) const = default;
};

struct Parameter {
  Role role = Role::kAmplitude;
  int component = 0;
  int column = 0;          ///< that it describes; for a correlation, the first of the two
  int other_column = 0;    ///< a correlation's second
  int variable = kNone;    ///< kNone if it is fixed
  double fixed_value = 0;  ///< if it is fixed, itself or through a tie

  bool operator==(const Parameter&) const = default;
};

/// What the fitter varies: a free parameter and those tied to it.
struct Variable {
  int parameter = 0;  ///< the one that the others are tied to
  int copies = 1;     ///< the number of its parameters

  bool operator==(const Variable&) const = default;
};

/// The columns that are bounded at either end.
struct Window {
  int count = 0;
  int column[kMaxColumns] = {};  ///< in order

  bool operator==(const Window&) const = default;
};

/// All that decides the loops and the indices in the work on a set. For the commonest models it is known to
/// the compiler; see known_structures.hpp.
struct Structure {
  int columns = 0;
  bool extended = false;
  bool errors = false;
  Weighting weighting = Weighting::kNone;
  Window window;

  int component_count = 0;
  /// Without `extended`, this counts the last component's fraction too, which users do not see: the rest
  /// of 1. In a mixture it is a variable from 0 up, unless no other fraction is free, when it is fixed at
  /// that rest.
  int parameter_count = 0;
  int variable_count = 0;
  int constraint_count = 0;
  int constant_count = 0;  ///< see `place_constants`
  int extra_count = 0;

  Component components[kMaxComponents];
  Parameter parameters[kMaxParameters];
  Variable variables[kMaxParameters];  ///< in the order of their `parameter`

  /// The number of parameters that users see.
  BELLFIT_HD int visible_count() const { return extended ? parameter_count : parameter_count - 1; }
  bool operator==(const Structure&) const = default;
};

struct Constraint {
  int parameter = 0;
  double mean = 0;
  double deviation = 1;
};

/// How a component is told from others when a fit puts them in order.
struct Identity {
  /// Components that no option tells apart share a kind, which is the index of the first of them; kNone for a
  /// component that is like no other.
  int kind = kNone;
  bool labelled = false;
};

/// The whole model: its structure, and the user's numbers.
struct Layout : Structure {
  Interval bounds[kMaxColumns];  ///< of the window
  Identity identities[kMaxComponents];
  /// For each variable, the user's limits on all its parameters, within the role's range: widths from 0,
  /// correlations from -1 to 1, fractions up to 1, and amplitudes from 0 unless a limit says otherwise.
  Interval limits[kMaxParameters];
  double starts[kMaxParameters] = {};      ///< the user's for each variable, or NaN
  Constraint constraints[kMaxParameters];  ///< at most one per parameter
};

}  // namespace bellfit::model
