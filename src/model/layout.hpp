#pragma once

// A model as plain data, which is copied to the device as it is. docs/architecture.md has a glossary.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "model/structure.hpp"

namespace bellfit::expression {
struct Instruction;
}

namespace bellfit::model {

/// A number from the options. It may differ from group to group.
struct Given {
  double value = math::kNaN;
  int column = kNone;  ///< of Layout::group_values, which then takes the value's place

  BELLFIT_HD bool is_set() const { return column != kNone || !std::isnan(value); }
  bool operator==(const Given&) const = default;
};

struct Constraint {
  int parameter = 0;
  Given mean{0};
  Given deviation{1};
  bool is_shared = false;  ///< by all samples of a joint fit, in which it counts once
};

/// What a sample is to a maximisation. In a joint fit one sample leads: it moves the common variables with
/// its own. Its companions are maximised over their own variables at each of its trials.
enum class Part : std::uint8_t { kAlone, kLead, kCompanion };

/// What a parameter or a derived quantity is to the samples of a joint fit.
struct Kinship {
  int common = kNone;  ///< its variable's place among the common ones: those that several samples depend on
  /// Whether it is a common variable, or a formula of those that every sample's layout has.
  bool is_common = false;
  bool is_repeated = false;  ///< it is the same in all samples
  bool is_hidden = false;    ///< it stands for another sample's parameter, or is the last fraction
};

/// How a component is told from others when a fit puts them in order.
struct Identity {
  /// Components that no option tells apart share a kind, which is the index of the first of them; kNone for a
  /// component that is like no other.
  int kind = kNone;
  bool labelled = false;
  int weight = 0;  ///< the parameter that says how much of its sum it is: its share, or else its amplitude
};

/// Where a parameter that is no formula gets its value.
struct Origin {
  int source = kNone;        ///< among those of a batch of sets
  int group_column = kNone;  ///< or else in Layout::group_values
  int end_component = 0;     ///< an amplitude or a share is of the components from its own up to this one
};

/// A parameter that the tape computes, or a derived quantity. Those are numbered after the parameters.
struct FormulaOutput {
  int parameter = 0;
  int place = 0;  ///< the register of its value
  Interval limits;
  bool is_shown = false;
  /// Whether the fitter enforces the limits. Those of a nested part's amplitude follow from others'.
  bool has_walls = false;
};

/// The register that holds a formula's derivative by one variable, or for a second derivative also by
/// `other`.
struct FormulaDerivative {
  int parameter = 0;
  int place = 0;
  int other = kNone;
};

/// An array in Layout::tables.
template <class T>
struct Table {
  std::int64_t offset = 0;
};

/// The formulas as a tape. parameter_map.hpp runs it.
struct Program {
  /// Each stage also runs those before it.
  enum Stage { kValues, kDerivatives, kDerived, kStages };

  Table<expression::Instruction> code;
  int stage_ends[kStages] = {};
  int register_count = 0;
  Table<FormulaOutput> outputs;  ///< the parameters, and then the derived quantities
  /// These two are sorted by variable. Only those that are not 0 everywhere are listed, and `other` is never
  /// above the variable.
  Table<FormulaDerivative> slopes, curvatures;
  Table<int> first_slope, first_curvature;  ///< for each variable, and then the end
};

/// A tape for one set of inputs. Its results are registers.
struct ScalarProgram {
  Table<expression::Instruction> code;
  int length = 0;
  Table<int> results;
  int result_count = 0;
  int register_count = 0;
};

/// What the search, the checks and the plots know of a component, whatever its shape.
struct Traits {
  int locations[kMaxColumns] = {};  ///< the parameter for each column, or kNone
  int widths[kMaxColumns] = {};
  int first_location = kNone;
  /// For a peak whose first location depends on covariates: its column, and where its formula puts it at the
  /// start, if that is the same for all events.
  int tied_column = kNone;
  double tied_start = math::kNaN;
  unsigned ends_at_events = 0;  ///< a bit for each column in which it does so where the window is open
  bool is_per_event = false;    ///< whether its density differs from event to event, by errors or covariates
  bool is_curved = false;       ///< a background that is no exponential
  bool has_template = false;
  bool is_drawn = false;         ///< a background that the search takes from its template
  bool has_inner_share = false;  ///< its density has its fraction as a factor, and its amplitude is nominal
  // Only for a formula: whether its start depends on Guess::tail, and the variable that Guess::leans_high
  // signs.
  bool has_tails = false;
  int side_variable = kNone;
  ScalarProgram start;  ///< from a Guess to its parameters; only for a formula
};

struct DensityPrograms;
struct Sampler;

/// The variance that marks a missing value of an optional column. A Gaussian that is smeared so far is
/// integrated over that column, up to a constant, and the number's square is still a double.
inline constexpr double kMissingError = 0x1p200;
inline constexpr double kMissingVariance = kMissingError * kMissingError;

/// What a sample's layout knows of a joint fit.
struct JointFacts {
  int common_count = 0;
  Table<int> common_variables;
  Table<Kinship> kinships;  ///< for each parameter and derived quantity
  /// For each component, Component::free_size without the variables that other samples determine too.
  int own_sizes[kMaxComponents] = {};
};

/// What is left of a column's window between its gaps.
struct Segments {
  int count = 1;
  Interval of[kMaxGaps + 1];
};

/// What a maximisation may overlook where only its log L is wanted.
struct Leniency {
  bool takes_few_events = false;  ///< in a group or a component, down to none
  bool trusts_sign = false;       ///< of the density between the rows, of which there are enough to guard it
};

/// The whole model: its structure, and the user's numbers.
struct Layout : Structure {
  Interval bounds[kMaxColumns];  ///< of the window
  Segments segments[kMaxColumns];
  Identity identities[kMaxComponents];
  Traits traits[kMaxComponents];
  Origin origins[kMaxParameters];
  /// For each variable, the user's limits on all its parameters, within the role's range: widths from 0,
  /// correlations from -1 to 1, fractions up to 1, and amplitudes from 0 unless a limit says otherwise.
  Interval limits[kMaxParameters];
  Given starts[kMaxParameters];            ///< the user's for each variable, or NaN
  Constraint constraints[kMaxParameters];  ///< at most one per parameter

  Measure measure = Measure::kEvents;
  int covariates = 0;  ///< the events' further columns
  int derived_count = 0;
  Program program;
  Table<DensityPrograms> densities;  ///< one, if it has formula shapes
  Table<Sampler> sampler;            ///< one, if it also is to be drawn from
  Table<double> group_values;        ///< [row][column]
  int group_columns = 0;
  /// The rows of `group_values` begin with that of this group, and then repeat, as the samples of toys do.
  std::int64_t first_group = 0;
  std::int64_t group_rows = 1;
  JointFacts joint;
  unsigned optional_columns = 0;    ///< a bit for each; see kMissingVariance
  bool errors_are_markers = false;  ///< of missing values, and 0 otherwise
  Leniency leniency;

  /// The arrays whose size has no small bound. Whoever copies the layout to another memory copies these too.
  const std::byte* tables = nullptr;
  std::int64_t table_bytes = 0;

  template <class T>
  BELLFIT_INLINE const T* operator[](Table<T> table) const {
    return reinterpret_cast<const T*>(tables + table.offset);
  }
  BELLFIT_INLINE bool is_binned() const { return kMayHaveGapsOrFormulas && measure != Measure::kEvents; }
  BELLFIT_INLINE bool has_masks() const { return kMayHaveGapsOrFormulas && measure == Measure::kMaskedBins; }
  BELLFIT_INLINE double value_for(std::int64_t group, Given given) const {
    if (given.column == kNone) return given.value;
    return (*this)[group_values][(group - first_group) % group_rows * group_columns + given.column];
  }
  /// Only for a layout of a joint fit.
  BELLFIT_INLINE const Kinship& kinship(int result) const { return (*this)[joint.kinships][result]; }
  BELLFIT_INLINE int common_variable(int place) const { return (*this)[joint.common_variables][place]; }
  BELLFIT_INLINE double fixed_value(std::int64_t group, int parameter) const {
    return value_for(group, {parameters[parameter].fixed_value, origins[parameter].group_column});
  }
  /// The term of the outermost sum that a component is part of.
  BELLFIT_INLINE int term_of(int component) const {
    int term = 0;
    while (origins[terms[term]].end_component <= component) ++term;
    return term;
  }
  /// Whether a component ends at the outermost events in a column, because the window is open there.
  BELLFIT_INLINE bool ends_at_events(int component, int column) const {
    return (traits[component].ends_at_events >> column & 1U) != 0 &&
           !std::isfinite(bounds[column].hi - bounds[column].lo);
  }
  /// Of the parameters and the derived quantities.
  BELLFIT_INLINE int result_count() const { return parameter_count + derived_count; }
  /// The output of the program that a parameter or a derived quantity is, or kNone.
  BELLFIT_INLINE int formula_of(int result) const {
    return result < parameter_count ? parameters[result].formula : formula_count + result - parameter_count;
  }
  BELLFIT_INLINE bool has_program() const { return formula_count + derived_count > 0; }
};

/// A layout that owns its tables.
inline std::shared_ptr<const Layout> share_layout(const Layout& layout, std::vector<std::byte> tables) {
  struct Owner : Layout {
    std::vector<std::byte> memory;
  };
  const auto owner = std::make_shared<Owner>();
  static_cast<Layout&>(*owner) = layout;
  owner->memory = std::move(tables);
  owner->tables = owner->memory.data();
  owner->table_bytes = std::ssize(owner->memory);
  return owner;
}

}  // namespace bellfit::model
