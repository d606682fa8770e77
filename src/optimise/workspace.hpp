#pragma once

#include "model/chain_rule.hpp"

namespace bellfit::optimise {

using math::Matrix;
using math::Vector;
using model::Structure;

/// The arrays of one maximisation, as parts of two records. Their places are worked out when asked for, since
/// a GPU's cache has no room for so many pointers for each thread.
class Workspace {
 public:
  struct Size {
    int numbers;
    int integers;
  };

  /// Of the first part of each record, which persists between steps.
  BELLFIT_HD static constexpr Size lasting_size(const Structure& structure) {
    return {Counts(structure).offset<kStep>(), kFreedom * structure.variable_count};
  }
  /// The registers of the parameter map come after this.
  BELLFIT_HD static constexpr Size size(const Structure& structure) {
    return {Counts(structure).offset<kRegisters>(), kIntegerArrays * structure.variable_count};
  }

  BELLFIT_INLINE Workspace(const Structure& structure, Vector numbers, math::Fields<int> integers)
      : variables(structure.variable_count), counts_(structure), numbers_(numbers), integers_(integers) {}

  int variables;

  // These arrays persist between steps. Except `trial`, they describe the last accepted parameters.

  /// The parameters to evaluate, with which the record begins.
  BELLFIT_INLINE Vector trial() const { return array<kTrial>(); }
  /// The best parameters so far.
  BELLFIT_INLINE Vector point() const { return array<kPoint>(); }

  // By component:
  BELLFIT_INLINE Vector component_events() const { return array<kComponentEvents>(); }
  /// For the manifold to remember a number by.
  BELLFIT_INLINE Vector component_marks() const { return array<kComponentMarks>(); }

  // By variable, in the charts:
  /// Of the objective.
  BELLFIT_INLINE Vector gradient() const { return array<kGradient>(); }
  /// A move of this size changes the model noticeably.
  BELLFIT_INLINE Vector scale() const { return array<kScale>(); }
  /// What damping adds to the Hessian's diagonal.
  BELLFIT_INLINE Vector metric() const { return array<kMetric>(); }
  BELLFIT_INLINE Vector lowest_step() const { return array<kLowestStep>(); }
  BELLFIT_INLINE Vector highest_step() const { return array<kHighestStep>(); }
  /// Of minus the objective.
  BELLFIT_INLINE Matrix hessian() const { return {array<kHessian>(), variables}; }
  BELLFIT_INLINE math::Fields<int> chart() const { return integer_array(kChart); }
  BELLFIT_INLINE math::Fields<int> resting_freedom() const { return integer_array(kRestingFreedom); }

  // These serve one step.

  BELLFIT_INLINE math::Fields<int> freedom() const { return integer_array(kFreedom); }
  BELLFIT_INLINE Vector step() const { return array<kStep>(); }
  BELLFIT_INLINE Vector target() const { return array<kTarget>(); }
  BELLFIT_INLINE Vector pivot_shares() const { return array<kPivotShares>(); }
  BELLFIT_INLINE Vector pivot_row() const { return array<kPivotRow>(); }
  BELLFIT_INLINE Matrix factor() const { return {array<kFactor>(), variables}; }
  /// At the trial.
  BELLFIT_INLINE model::Derivatives evaluation() const {
    return model::Derivatives::in(array<kEvaluation>(), counts_.parameters, counts_.components, true);
  }

  /// The last parameters that an interval's search found inside. They persist between its refits.
  BELLFIT_INLINE Vector anchor() const { return array<kAnchor>(); }
  BELLFIT_INLINE Vector registers() const { return numbers_ + counts_.offset<kRegisters>(); }

  BELLFIT_INLINE bool is_interleaved() const { return numbers_.stride == Vector::kInterleaved; }

 protected:
  /// Changes nothing in an interleaved workspace of so many variables, but lets the compiler know them.
  BELLFIT_INLINE void assume_interleaved(int variable_count) {
    variables = counts_.variables = variable_count;
    numbers_ = Vector(numbers_.first, Vector::kInterleaved);
    integers_ = math::Fields(integers_.first, Vector::kInterleaved);
  }

 private:
  /// In the order in which they are stored.
  enum Array {
    kTrial,
    kPoint,
    kComponentEvents,
    kComponentMarks,
    kGradient,
    kScale,
    kMetric,
    kLowestStep,
    kHighestStep,
    kHessian,
    kStep,
    kTarget,
    kPivotShares,
    kPivotRow,
    kFactor,
    kEvaluation,
    kAnchor,
    kRegisters
  };
  enum IntegerArray { kChart, kRestingFreedom, kFreedom, kIntegerArrays };

  struct Counts {
    int parameters;
    int components;
    int variables;

    BELLFIT_INLINE constexpr explicit Counts(const Structure& structure)
        : parameters(structure.parameter_count),
          components(structure.component_count),
          variables(structure.variable_count) {}

    BELLFIT_INLINE constexpr int length(int array) const {
      if (array == kTrial || array == kPoint || array == kAnchor) return parameters;
      if (array == kComponentEvents || array == kComponentMarks) return components;
      if (array == kHessian || array == kFactor) return variables * variables;
      return array == kEvaluation ? model::Derivatives::size(parameters, components, true) : variables;
    }
    template <int kArray>
    BELLFIT_INLINE constexpr int offset() const {
      if constexpr (kArray == 0) {
        return 0;
      } else {
        return offset<kArray - 1>() + length(kArray - 1);
      }
    }
  };

  template <Array kArray>
  BELLFIT_INLINE Vector array() const {
    return numbers_.part(counts_.offset<kArray>(), counts_.length(kArray));
  }
  BELLFIT_INLINE math::Fields<int> integer_array(int array) const {
    return integers_.part(array * variables, variables);
  }

  Counts counts_;
  Vector numbers_;
  math::Fields<int> integers_;
};

}  // namespace bellfit::optimise
