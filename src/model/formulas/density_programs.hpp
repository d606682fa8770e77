#pragma once

// A model of formulas as plain data in its layout's tables. For each set, in this order:
//
//   1. each factor without a closed integral is integrated, into the set's constants;
//   2. a scalar tape adds all else that is the same for every event;
//   3. a density that might be negative is probed;
//   4. a tape on lanes gives each event's terms, whose products are summed as for compiled shapes.
//
// A convolution has no formula, and a bin's integral may have none. Such a factor is tabulated in the first
// step, and read for each row in the last; see factor_table.hpp. An integral that depends on an event's
// covariates is taken in the last step too, as is one over a bin for which no table is good enough.

#include "model/formulas/lobatto.hpp"
#include "model/formulas/template_curve.hpp"
#include "model/inputs.hpp"

namespace bellfit::model {

/// A tape on lanes. Input i is in row i.
struct RowProgram {
  Table<expression::Instruction> code;
  int setup_length = 0;  ///< of the part that no varying input reaches
  int length = 0;
  Table<int> inputs;      ///< their numbers
  int varying_count = 0;  ///< of the first inputs, which differ from lane to lane
  int input_count = 0;
  Table<int> results;  ///< their rows
  int result_count = 0;
  int rows = 0;
};

/// One column of an integral. Its variable is the column, or the w of a Landmarks::Stretch.
struct IntegralAxis {
  enum { kCentre, kScale, kSegments };

  /// The stretch, whose scale is 0 if there is none; both ends of each segment; and the known breaks.
  ScalarProgram landmarks;
  int segment_count = 0;
  RowProgram curves;  ///< functions whose roots are further breaks
  Table<int>
      joints;  ///< for each known break and then each curve: its number as a joint that moves, or kNone
  Table<std::uint64_t> movers;  ///< for each such joint, a bit for each of the component's parameters in it
};

struct Integral {
  /// Its results. The mass and its derivatives are relative to exp(level).
  enum { kLevel, kMass, kDerivatives };

  int axis_count = 0;
  bool is_convolved = false;            ///< see Integrand
  IntegralAxis axes[input::kMostAxes];  ///< the inner one first
  RowProgram value;                     ///< the integrand's exponent and factor
  /// The exponent, and then the derivatives of the integrand over its exponential: the gradient, and in the
  /// second also the Hessian's lower triangle.
  struct Derivatives {
    RowProgram gradient, hessian;
  };
  Derivatives still;   ///< for a piece whose ends do not move
  Derivatives moving;  ///< for any piece, and much longer; empty if no joint moves

  BELLFIT_INLINE const RowProgram& derivatives(Order order, bool ends_move = false) const {
    const Derivatives& own = ends_move ? moving : still;
    return order == Order::kHessian ? own.hessian : own.gradient;
  }
};

/// What a factor's table is of.
enum class TableOf : std::uint8_t {
  kNothing,
  kBins,         ///< its own formula, for the masses of bins
  kConvolution,  ///< of two formulas
  kKernel,       ///< with which its template is convolved; that may be just a point
};

struct TablePrograms {
  /// For each point: its place, and then each moment with its gradient and its Hessian.
  enum { kPlace, kMoments };
  static constexpr int kMomentCount = 3;
  /// The input of `points` that holds the level of the table.
  static constexpr int kLevelInput = input::of_axis(1, input::kPlace);

  TableOf of = TableOf::kNothing;
  int variable_count = 0;
  Table<CurveFacts> curves;
  int curve_parameter = kNone;  ///< which holds the number of a group's
  int most_knots = 0;
  bool has_bends = false;
  ScalarProgram points;  ///< see FactorTable
  int point_count = 0;
};

struct FactorPrograms {
  int component = 0;
  int compiled_shape = kFormulaShape;  ///< whose sampler serves
  int column_count = 0;
  int columns[kMaxColumns] = {};
  bool is_users = false;
  bool is_closed = false;     ///< its integral
  bool is_per_event = false;  ///< its density
  bool has_errors = false;
  ScalarProgram parameters;      ///< whether they are a model, and then their values
  ScalarProgram log_mass;        ///< in a box, if that is closed; then a number that is finite for a model
  Integral integral;             ///< without derivatives if it is closed, and empty for a compiled shape
  int first_result = 0;          ///< the number of the input that holds the integral's first result
  int first_bin_result = 0;      ///< the same for its integral over a bin
  int first_density_result = 0;  ///< and for its density, if that has no formula
  TablePrograms table{};

  BELLFIT_INLINE bool has_table() const { return table.of != TableOf::kNothing; }
  BELLFIT_INLINE bool has_formula() const { return table.of <= TableOf::kBins; }
};

/// Looks for a place where a density is negative.
struct Probe {
  RowProgram lead;       ///< has the density's sign. The columns are its varying inputs
  ScalarProgram starts;  ///< for each place to look around, and each column: a centre and a scale
};

/// Two of a pass's results whose product is summed over the events; see chain_rule.hpp.
struct SummedPair {
  int first_result = 0;
  int second_result = 0;
  PairKind kind = PairKind::kGradient;
  int first = 0;  ///< parameter
  int second = 0;
  bool has_curvature = false;  ///< whether a score product is followed by the same entry's curvature
};

struct PassProgram {
  enum { kIsModel, kFirstProbe };
  /// The results for an event. Its density is kSum * exp(kTop).
  enum { kLogDensity, kTop, kSum };
  /// In the pass that gives those.
  static constexpr int kMemberships = kLogDensity + 1;

  /// Its registers are a part of the constants. Its first results say whether the set is a model, and for
  /// each probe the component that may be negative, or kNone.
  ScalarProgram set;
  RowProgram events;  ///< the weight times the logarithm of the density, and then the other terms
  Table<SummedPair> pairs;
  int pair_count = 0;
};

struct DensityPrograms {
  QuadratureRule rule;
  Table<FactorPrograms> factors;
  int factor_count = 0;
  Table<Probe> probes;
  int probe_count = 0;
  PassProgram passes[kOrders];
  PassProgram memberships;
  ScalarProgram inner_shares;  ///< for each component, the factor that they put on its amplitude

  int first_register = 0;      ///< of PassProgram::set, among the constants
  int event_result_count = 0;  ///< of all the integrals that are taken for each event
  bool has_set_integrals = false;
  bool has_tables = false;
};

BELLFIT_INLINE const DensityPrograms& densities_of(const Layout& layout) { return *layout[layout.densities]; }

}  // namespace bellfit::model
