#pragma once

// The work on a parameter set that comes after its events have been visited.
//
// For the density f = sum A_k p_k, let u_k = p_k / f, and let t_k and h_k be the gradient and Hessian of log
// p_k by its locals. An event's score is s = u_k by A_k and A_k u_k t_k by the locals. The Hessian of log f
// is -s s^T, plus A_k u_k (t_k t_k^T + h_k) among one component's locals, plus u_k t_k between them and A_k.

#include "model/mixture.hpp"

namespace bellfit::model {

/// The derivatives of log L by all the parameters, the hidden fraction among them.
struct Derivatives {
  Vector gradient;
  Vector held;     ///< for each component, the summed weight of the events that it accounts for
  Matrix hessian;  ///< its entries are null if it is not wanted

  BELLFIT_HD bool has_hessian() const { return hessian.entries.first != nullptr; }
};

/// Multiplies a matrix by the Jacobian of the locals on both sides.
BELLFIT_HD inline void pull_back_matrix(const Layout& layout, Vector parameters, Vector constants,
                                        Matrix matrix) {
  for (int k = 0; k < layout.component_count; ++k) {
    const Component& component = layout.components[k];
    if (is_absent(component, constants)) continue;
    Shapes::visit(component.shape, [&](auto shape) {
      const Vector own = parameters + component.first;
      for (int row = 0; row < layout.parameter_count; ++row) {
        shape.pull_back(layout.columns, own, {matrix.entries + (row * matrix.pitch + component.first)});
      }
      for (int column = 0; column < layout.parameter_count; ++column) {
        shape.pull_back(layout.columns, own,
                        {matrix.entries + (component.first * matrix.pitch + column), matrix.pitch});
      }
    });
  }
}

/// Completes one component's part of the Hessian by the locals, and multiplies its gradient by its amplitude.
BELLFIT_HD inline void complete_locals(const Layout& layout, int k, Vector parameters, Vector constants,
                                       Derivatives sums) {
  const Component& component = layout.components[k];
  const double amplitude = parameters[component.amplitude()];
  sums.held[k] = amplitude * sums.gradient[component.amplitude()];
  for (int i = component.first; i < component.amplitude(); ++i) {
    if (sums.has_hessian()) sums.hessian.add_symmetric(i, component.amplitude(), sums.gradient[i]);
    sums.gradient[i] *= amplitude;
  }
  if (!sums.has_hessian() || is_absent(component, constants)) return;
  Shapes::visit(component.shape, [&](auto shape) {
    shape.add_curvature(layout, shape_constants(component, constants), constants + component.extras,
                        sums.held[k], sums.gradient + component.first, sums.hessian.block(component.first));
  });
}

/// On entry, the gradient holds the sums over events of w u_k t_k and, at the amplitudes, of w u_k; the
/// Hessian holds those of w (A_k u_k (t_k t_k^T + the curvature rows) - s s^T). On return they are log L's.
BELLFIT_OUTLINED void finish_derivatives(const Frame& frame, Vector parameters, Vector constants,
                                         Derivatives sums) {
  const Layout& layout = frame.layout;
  for (int k = 0; k < layout.component_count; ++k) complete_locals(layout, k, parameters, constants, sums);
  if (sums.has_hessian()) pull_back_matrix(layout, parameters, constants, sums.hessian);
  for (int k = 0; k < layout.component_count; ++k) {
    const Component& component = layout.components[k];
    if (layout.extended) sums.gradient[component.amplitude()] -= 1;
    if (is_absent(component, constants)) continue;
    Shapes::visit(component.shape, [&](auto shape) {
      const Vector own = parameters + component.first;
      const Vector gradient = sums.gradient + component.first;
      if (sums.has_hessian())
        shape.add_bending(layout.columns, own, gradient, sums.hessian.block(component.first));
      shape.pull_back(layout.columns, own, {gradient});
    });
  }
  for (int i = 0; i < layout.constraint_count; ++i) {
    const auto [parameter, mean, deviation] = layout.constraints[i];
    sums.gradient[parameter] -=
        (parameters[parameter] - frame.constraint_centre(i)) / math::square(deviation);
    if (sums.has_hessian()) sums.hessian(parameter, parameter) -= 1 / math::square(deviation);
  }
}

/// What a pass over the events would give for a single Gaussian, from the moments: the sum of w log f, and if
/// `sums` is given, what `finish_derivatives` takes. Here u = 1 / A, so t t^T cancels against s s^T.
BELLFIT_OUTLINED double sums_from_moments(const Frame& frame, Vector parameters, Vector constants,
                                          const Derivatives* sums) {
  const Component& component = frame.layout.components[0];
  const GaussIndex index{frame.columns()};
  const double amplitude = parameters[component.amplitude()];
  const double weight = frame.events.weight();
  if (frame.events.is_empty()) return 0;
  if (!(amplitude > 0)) return -math::kInfinity;

  double mean[kMaxColumns];
  double whitening[math::kMaxTriangle];
  const Vector own = shape_constants(component, constants);
  for (int c = 0; c < index.columns; ++c) mean[c] = own[c];
  for (int i = 0; i < math::triangle(index.columns); ++i)
    whitening[i] = own[index.columns + i] / kRootHalfLog2E;
  const WhitenedMoments moments(index.columns, mean, whitening, frame.events);
  const double value = weight * constants[kScale] * math::kLn2 - moments.trace(index.columns) / 2;
  if (sums == nullptr) return value;

  // v = A^T z, so its sums are A^T (sum of z) and A^T (sum of z z^T) A.
  const auto add = [&](int local, double sum) { sums->gradient[local] += sum / amplitude; };
  for (int i = 0; i < index.count(); ++i) add(i, -weight * constants[component.extras + i]);
  for (int row = 0; row < index.columns; ++row) {
    for (int a = 0; a <= row; ++a) add(a, whitening[math::lower(row, a)] * moments.first(row));
    for (int other = 0; other < index.columns; ++other) {
      const double second = moments.second(row, other);
      for (int a = 0; a <= row; ++a) {
        for (int b = 0; b <= math::min(a, other); ++b) {
          add(index.entry(a, b), whitening[math::lower(row, a)] * second * whitening[math::lower(other, b)]);
        }
      }
    }
  }
  add(index.count(), weight);
  if (sums->has_hessian()) {
    for (int i = 0; i < index.count(); ++i) sums->hessian.add_symmetric(i, index.count(), -sums->gradient[i]);
    sums->hessian(index.count(), index.count()) = -weight / math::square(amplitude);
  }
  return value;
}

}  // namespace bellfit::model
