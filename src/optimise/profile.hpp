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
    return kScalars + layout.columns + layout.component_count + common * (3 + 2 * common);
  }
  BELLFIT_INLINE Profile(const model::Layout& layout, double* fields)
      : common(layout.joint.common_count),
        fields_(fields),
        events_(kScalars + layout.columns),
        gradient_(events_ + layout.component_count) {}

  int common;  ///< the number of common variables

  BELLFIT_INLINE double& log_likelihood() const { return fields_[0]; }
  BELLFIT_INLINE double& samples() const { return fields_[1]; }
  /// The samples whose own variables have no proper maximum.
  BELLFIT_INLINE double& failures() const { return fields_[2]; }
  BELLFIT_INLINE double& weight() const { return fields_[3]; }
  /// Each sample's weight times its variance.
  BELLFIT_INLINE double& scatter(int column) const { return fields_[kScalars + column]; }
  BELLFIT_INLINE double& component_events(int component) const { return fields_[events_ + component]; }

  // By common variable:
  BELLFIT_INLINE double& gradient(int a) const { return fields_[gradient_ + a]; }
  /// See Workspace::metric. It is 0 where the variable has no effect.
  BELLFIT_INLINE double& metric(int a) const { return fields_[gradient_ + common + a]; }
  /// The metric times the square of the scale.
  BELLFIT_INLINE double& reach(int a) const { return fields_[gradient_ + 2 * common + a]; }
  /// Of minus log L: the Schur complement of the own variables' block.
  BELLFIT_INLINE double& hessian(int a, int b) const { return fields_[gradient_ + (3 + a) * common + b]; }
  /// The middle of the sandwich, for weighted events; see `apply_sandwich`.
  BELLFIT_INLINE double& score_products(int a, int b) const {
    return fields_[gradient_ + (3 + common + a) * common + b];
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
  static constexpr int kScalars = 4;
  double* fields_;
  int events_;
  int gradient_;
};

}  // namespace bellfit::optimise
