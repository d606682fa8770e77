#pragma once

#include "math/record.hpp"
#include "model/layout.hpp"

namespace bellfit::optimise {

/// What some samples of a joint fit say of the common variables, once each is maximised over its own. Every
/// field is a sum over those samples, so that profiles add and subtract field by field.
class Profile {
 public:
  BELLFIT_INLINE static int size(const model::Layout& layout) {
    const int common = layout.joint.common_count;
    return kScalars + layout.columns + layout.component_count + common * (kVectors + kMatrices * common);
  }
  BELLFIT_INLINE Profile(const model::Layout& layout, double* fields)
      : common(layout.joint.common_count),
        fields_(fields),
        events_(kScalars + layout.columns),
        first_row_(events_ + layout.component_count) {}

  int common;  ///< the number of common variables

  BELLFIT_INLINE double& log_likelihood() const { return fields_[kLogLikelihood]; }
  BELLFIT_INLINE double& samples() const { return fields_[kSamples]; }
  /// The samples whose own variables have no proper maximum.
  BELLFIT_INLINE double& failures() const { return fields_[kFailures]; }
  BELLFIT_INLINE double& weight() const { return fields_[kWeight]; }
  /// Each sample's weight times its variance.
  BELLFIT_INLINE double& scatter(int column) const { return fields_[kScalars + column]; }
  BELLFIT_INLINE double& component_events(int component) const { return fields_[events_ + component]; }

  // By common variable:
  BELLFIT_INLINE double& gradient(int a) const { return in_row(kGradient, a); }
  /// See Workspace::metric. It is 0 where the variable has no effect.
  BELLFIT_INLINE double& metric(int a) const { return in_row(kMetric, a); }
  /// The metric times the square of the scale.
  BELLFIT_INLINE double& reach(int a) const { return in_row(kReach, a); }
  /// Of minus log L: the Schur complement of the own variables' block.
  BELLFIT_INLINE double& hessian(int a, int b) const { return in_row(kVectors + kHessian * common + a, b); }
  /// The middle of the sandwich, for weighted events; see `apply_sandwich`.
  BELLFIT_INLINE double& score_products(int a, int b) const {
    return in_row(kVectors + kScoreProducts * common + a, b);
  }

  /// Follows its parabola as the common variables move by `shift(a)`. Returns how much of the change in log L
  /// is due to the curvature.
  template <class Shift>
  BELLFIT_HD double move(const Shift& shift) const {
    double bend = 0;
    for (int a = 0; a < common; ++a) {
      double fall = 0;
      for (int b = 0; b < common; ++b) fall += hessian(a, b) != 0 ? hessian(a, b) * shift(b) : 0;
      if (fall != 0) bend += fall * shift(a) / 2;
      if (gradient(a) != 0) log_likelihood() += gradient(a) * shift(a);
      gradient(a) -= fall;
    }
    log_likelihood() -= bend;
    return bend;
  }

 private:
  // The fields are the scalars, those by column and by component, and then rows with an entry for each common
  // variable: the vectors, and the matrices' rows.
  enum { kLogLikelihood, kSamples, kFailures, kWeight, kScalars };
  static constexpr int kGradient = 0, kMetric = 1, kReach = 2, kVectors = 3;
  static constexpr int kHessian = 0, kScoreProducts = 1, kMatrices = 2;

  BELLFIT_INLINE double& in_row(int row, int a) const {
    assert(a >= 0 && a < common && row < kVectors + kMatrices * common);
    return fields_[first_row_ + row * common + a];
  }

  double* fields_;
  int events_;
  int first_row_;
};

}  // namespace bellfit::optimise
