#pragma once

// The work on a parameter set that comes after its events have been visited.
//
// For the density f = sum A_k p_k, let u_k = p_k / f, and let t_k and h_k be the gradient and Hessian of log
// p_k by its locals. An event's score is s = u_k by A_k and A_k u_k t_k by the locals. The Hessian of log f
// is -s s^T, plus A_k u_k (t_k t_k^T + h_k) among one component's locals, plus u_k t_k between them and A_k.
// For a compiled shape, the first two share one sum: A_k u_k t_k r_k^T, with the rest r_k = (1 - A_k u_k)
// t_k.

#include "model/mixture.hpp"

namespace bellfit::model {

/// The derivatives of log L by all the parameters, the hidden fraction among them.
struct Derivatives {
  Vector gradient;
  Vector component_events;  ///< for each component, the summed weight of the events that it accounts for
  Matrix hessian;           ///< its pitch is 0 if it is not wanted

  BELLFIT_INLINE static constexpr int size(int parameters, int components, bool with_hessian) {
    return parameters + components + (with_hessian ? parameters * parameters : 0);
  }
  /// One after the other in so many fields.
  BELLFIT_INLINE static Derivatives in(Vector fields, int parameters, int components, bool with_hessian) {
    const int pitch = with_hessian ? parameters : 0;
    return {fields.limited_to(parameters),
            fields.part(parameters, components),
            {fields.part(parameters + components, pitch * pitch), pitch}};
  }
  BELLFIT_INLINE bool has_hessian() const { return hessian.pitch > 0; }
  BELLFIT_INLINE void clear(math::ProblemThreads threads, int parameters, int components) const {
    math::fill(threads, Vector(gradient.first, gradient.stride), size(parameters, components, has_hessian()),
               0);
  }
};

/// Calls `function(shape, the first parameter)` for each component that is not absent.
template <class Function>
BELLFIT_INLINE void each_shape(const Structure& structure, Vector constants, const Function& function) {
  BELLFIT_UNROLL_IF_KNOWN
  for (int k = 0; k < structure.component_count; ++k) {
    const Component& component = structure.components[k];
    if (!is_absent(component, constants))
      Shapes::visit(component.shape, [&](auto shape) { function(shape, component.first); });
  }
}

/// Multiplies a matrix by the Jacobian of the locals on both sides.
BELLFIT_INLINE void pull_back_matrix(const Frame& frame, Vector parameters, Vector constants, Matrix matrix) {
  const auto pull_back = [&](Vector line, int step) {
    each_shape(frame.structure, constants, [&](auto shape, int first) {
      shape.pull_back(frame.columns(), parameters + first, {line + first * step, step});
    });
  };
  const int count = frame.structure.component_parameter_count;
  frame.threads.each(count, [&](int row) { pull_back(matrix.row(row), 1); });
  frame.threads.each(count, [&](int column) { pull_back(matrix.entries + column, matrix.pitch); });
}

/// Completes one component's part of the Hessian by the locals, and multiplies its gradient by its amplitude.
BELLFIT_HD inline void complete_locals(const Structure& structure, int k, Vector parameters, Vector constants,
                                       Derivatives sums) {
  const Component& component = structure.components[k];
  const double amplitude = parameters[component.amplitude()];
  sums.component_events[k] = amplitude * sums.gradient[component.amplitude()];
  for (int i = component.first; i < component.amplitude(); ++i) {
    if (sums.has_hessian()) sums.hessian.add_symmetric(i, component.amplitude(), sums.gradient[i]);
    sums.gradient[i] *= amplitude;
  }
  if (!sums.has_hessian() || is_absent(component, constants)) return;
  Shapes::visit(component.shape, [&](auto shape) {
    shape.add_curvature(structure, shape_constants(component, constants), constants + component.extras,
                        sums.component_events[k], sums.gradient + component.first,
                        sums.hessian.block(component.first));
  });
}

/// On entry, the gradient holds the sums over events of w u_k t_k and, at the amplitudes, of w u_k; the
/// Hessian holds those of w (A_k u_k (t_k t_k^T + the curvature rows) - s s^T). On return they are log L's.
BELLFIT_OUTLINED void finish_derivatives(const Frame& frame, Vector parameters, Vector constants,
                                         Derivatives sums) {
  const Structure& structure = frame.structure;
  frame.threads.each(structure.component_count,
                     [&](int k) { complete_locals(structure, k, parameters, constants, sums); });
  if (sums.has_hessian()) pull_back_matrix(frame, parameters, constants, sums.hessian);
  frame.threads.each(structure.component_count, [&](int k) {
    const Component& component = structure.components[k];
    if (structure.extended) sums.gradient[component.amplitude()] -= 1;
    if (is_absent(component, constants)) return;
    Shapes::visit(component.shape, [&](auto shape) {
      const Vector own = parameters + component.first;
      const Vector gradient = sums.gradient + component.first;
      if (sums.has_hessian())
        shape.add_bending(structure.columns, own, gradient, sums.hessian.block(component.first));
      shape.pull_back(structure.columns, own, {gradient});
    });
  });
  frame.threads.each(structure.constraint_count, [&](int i) {
    const int parameter = frame.layout.constraints[i].parameter;
    const double deviation = frame.constraint_deviation(i);
    sums.gradient[parameter] -=
        (parameters[parameter] - frame.constraint_centre(i)) / math::square(deviation);
    if (sums.has_hessian()) sums.hessian(parameter, parameter) -= 1 / math::square(deviation);
  });
}

/// What a pass over the events would give for a single Gaussian, from the moments: the sum of w log f, and if
/// `sums` is given, what `finish_derivatives` takes. Here u = 1 / A, so t t^T cancels against s s^T.
BELLFIT_OUTLINED double sums_from_moments(const Frame& frame, Vector parameters, Vector constants,
                                          const Derivatives* sums) {
  const Component& component = frame.structure.components[0];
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
