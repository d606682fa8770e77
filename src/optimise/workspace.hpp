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
  /// Of the first part of each record, which lasts from step to step.
  BELLFIT_HD static constexpr Size lasting_size(const Structure& structure) {
    const int free = structure.variable_count;
    return {2 * structure.parameter_count + 2 * structure.component_count + free * (5 + free), 2 * free};
  }
  BELLFIT_HD static constexpr Size size(const Structure& structure) {
    const int free = structure.variable_count;
    return {lasting_size(structure).numbers + free * (4 + free) +
                model::Derivatives::size(structure.parameter_count, structure.component_count, true),
            3 * free};
  }

  BELLFIT_INLINE Workspace(const Structure& structure, Vector numbers, math::Fields<int> integers)
      : variables(structure.variable_count),
        parameters_(structure.parameter_count),
        components_(structure.component_count),
        rows_(numbers + 2 * (parameters_ + components_)),
        integers_(integers) {}

  int variables;

  // These last. All but the trial belong to the point.

  /// The parameters to evaluate, with which the record begins.
  BELLFIT_INLINE Vector trial() const { return point() + -parameters_; }
  /// The best parameters so far.
  BELLFIT_INLINE Vector point() const { return component_events() + -parameters_; }
  // By component:
  BELLFIT_INLINE Vector component_events() const { return last_determinant() + -components_; }
  BELLFIT_INLINE Vector last_determinant() const { return rows_ + -components_; }
  // By variable, in the charts:
  /// Of the objective.
  BELLFIT_INLINE Vector gradient() const { return row(0); }
  /// A move of this size changes the model noticeably.
  BELLFIT_INLINE Vector scale() const { return row(1); }
  /// What damping adds to the Hessian's diagonal.
  BELLFIT_INLINE Vector metric() const { return row(2); }
  BELLFIT_INLINE Vector lowest_step() const { return row(3); }
  BELLFIT_INLINE Vector highest_step() const { return row(4); }
  /// Of minus the objective.
  BELLFIT_INLINE Matrix hessian() const { return {row(5), variables}; }
  BELLFIT_INLINE math::Fields<int> chart() const { return integers_; }
  BELLFIT_INLINE math::Fields<int> resting_freedom() const { return integers_ + variables; }

  // These serve one step.

  BELLFIT_INLINE math::Fields<int> freedom() const { return integers_ + 2 * variables; }
  BELLFIT_INLINE Vector step() const { return row(5 + variables); }
  BELLFIT_INLINE Vector target() const { return row(6 + variables); }
  BELLFIT_INLINE Vector pivot_shares() const { return row(7 + variables); }
  BELLFIT_INLINE Vector pivot_row() const { return row(8 + variables); }
  BELLFIT_INLINE Matrix factor() const { return {row(9 + variables), variables}; }
  /// At the trial.
  BELLFIT_INLINE model::Derivatives evaluation() const {
    return model::Derivatives::in(row(9 + 2 * variables), parameters_, components_, true);
  }

 private:
  BELLFIT_INLINE Vector row(int index) const { return rows_ + index * variables; }

  int parameters_;
  int components_;
  Vector rows_;
  math::Fields<int> integers_;
};

}  // namespace bellfit::optimise
