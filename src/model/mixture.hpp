#pragma once

// The work on a parameter set that comes before its events are visited.

#include "model/complete_set.hpp"
#include "model/shapes.hpp"

namespace bellfit::model {

/// A set's constants begin with these. Its components' follow.
enum SetField {
  kScale,    ///< log2 of the highest peak, by which the passes over events divide every density
  kFloor,    ///< the constant shapes' density, so divided
  kPenalty,  ///< the terms of log L that no event has a part in
  kRoute,    ///< a Route
  kSetFields,
  kFault = kFloor,  ///< in that one's place in a model of formulas: a packed Fault
};

/// Why a set of a model of formulas is no model, where that is known.
struct Fault {
  enum Kind { kUnknown, kNegative, kNotFinite, kNoIntegral } kind = kUnknown;
  int component = 0;

  BELLFIT_INLINE double packed() const { return kind * kMaxComponents + component; }
  BELLFIT_INLINE static Fault unpacked(double number) {
    return {static_cast<Kind>(static_cast<int>(number) / kMaxComponents),
            static_cast<int>(number) % kMaxComponents};
  }
};

/// A component's constants begin with these. Its shape's follow.
enum ComponentField {
  kGain,   ///< log2 of its amplitude times its peak, less kScale
  kLevel,  ///< the same, but with an amplitude of 0 taken as 1, for the derivative by it
  kComponentFields
};

/// Fills in Component::constants and ::extras, and their counts. The last step in making a Structure.
BELLFIT_HD constexpr void place_constants(Structure& structure) {
  int next = kSetFields;
  for (int k = 0; k < structure.component_count; ++k) {
    structure.components[k].constants = next;
    next += kComponentFields;
    Shapes::visit(structure.components[k].shape,
                  [&](auto shape) { next += shape.constant_count(structure); });
  }
  structure.constant_count = next;
  for (int k = 0; k < structure.component_count; ++k) {
    structure.components[k].extras = next;
    Shapes::visit(structure.components[k].shape, [&](auto shape) { next += shape.extra_count(structure); });
  }
  structure.extra_count = next - structure.constant_count;
}

/// The fastest pass over events that may be tried. Each one hands what it cannot do to the next.
enum class Route { kFloat, kDouble, kCareful, kNoModel };

BELLFIT_INLINE Route route_of(Vector constants) {
  return static_cast<Route>(static_cast<int>(constants[kRoute]));
}
BELLFIT_INLINE Vector shape_constants(const Component& component, Vector constants) {
  return constants + component.constants + kComponentFields;
}
/// A component's density at an event, with its kGain or its kLevel. Every pass over the events takes it from
/// here.
template <class S, int D, bool Errors, class Real>
BELLFIT_INLINE typename S::template Term<Real, D, Errors> term_of(const Component& component,
                                                                  math::Fields<Real> constants,
                                                                  ComponentField gain) {
  const math::Fields<Real> own = constants + component.constants;
  return {own + kComponentFields, own[gain]};
}

/// Calls `function(S{})` with the component's shape, in a pass over such events.
template <int D, bool Errors, class Function>
BELLFIT_INLINE void visit_shape(const Component& component, const Function& function) {
  Shapes::visit(component.shape, [&](auto shape) BELLFIT_INLINE_IN_LEAF {
    if constexpr (kApplies<decltype(shape), D, Errors>) function(shape);
  });
}

/// A component of amplitude 0 whose other parameters are missing or no model.
BELLFIT_INLINE bool is_absent(const Component& component, Vector constants) {
  return constants[component.constants + kLevel] == -math::kInfinity;
}

/// 2^exponent, for a component's density relative to an event's largest. What is negligible becomes 0, which
/// spares the CPU its slow subnormal numbers. Only a component of amplitude 0 can meet the upper bound.
BELLFIT_INLINE double relative_density(double exponent) {
  const double power = math::fast_exp2(math::min(exponent, 400.0));
  return exponent > -300 ? power : 0;
}

/// Whether the model is one Gaussian that needs only the events' moments.
BELLFIT_HD inline bool needs_only_moments(const Structure& structure) {
  return structure.component_count == 1 && structure.components[0].shape == kGaussShape && !structure.errors;
}
/// Whether it is also `gauss_log_likelihood` and nothing more.
BELLFIT_HD inline bool is_plain_gauss(const Layout& layout) {
  return needs_only_moments(layout) && layout.window.count == 0 && layout.constraint_count == 0 &&
         layout.formula_count == 0 && layout.parameter_count == layout.component_parameter_count &&
         layout.group_columns == 0;
}

BELLFIT_HD inline double penalty_of(const Frame& frame, Vector parameters) {
  const Structure& structure = frame.structure;
  double penalty = 0;
  for (int k = 0; k < structure.component_count && structure.extended; ++k) {
    penalty -= parameters[structure.components[k].amplitude()];
  }
  for (int i = 0; i < structure.constraint_count; ++i) {
    const int parameter = frame.layout.constraints[i].parameter;
    const double amplitude =
        parameters[structure.components[structure.parameters[parameter].component].amplitude()];
    if (amplitude == 0 && std::isnan(parameters[parameter])) continue;  // It went with its component.
    penalty -=
        math::square((parameters[parameter] - frame.constraint_centre(i)) / frame.constraint_deviation(i)) /
        2;
  }
  return penalty;
}

/// Prepares one component, with its kGain and kLevel not yet scaled.
BELLFIT_INLINE Route prepare_component(const Frame& frame, const Component& component, Vector parameters,
                                       Vector constants, bool extras) {
  const double amplitude = parameters[component.amplitude()];
  const Vector own = shape_constants(component, constants);
  Prepared prepared;
  Shapes::visit(component.shape, [&](auto shape) BELLFIT_INLINE_IF_KNOWN {
    prepared = shape.prepare(frame, parameters + component.first, own);
    if (extras && std::isfinite(prepared.log_peak)) {
      shape.prepare_extras(frame, parameters + component.first, own, constants + component.extras);
    }
  });
  const bool valid = std::isfinite(prepared.log_peak);
  const double level = valid ? prepared.log_peak * math::kLog2E : -math::kInfinity;
  const double gain = level + std::log2(std::abs(amplitude));
  constants[component.constants + kGain] = gain;
  constants[component.constants + kLevel] = amplitude == 0 ? level : gain;
  if (!valid && amplitude == 0 && missing_cells(component, parameters) > 0) return Route::kCareful;
  if (!valid || !std::isfinite(amplitude)) return Route::kNoModel;
  if (amplitude < 0 || prepared.needs_renormalising) return Route::kCareful;
  return prepared.suits_float ? Route::kFloat : Route::kDouble;
}

BELLFIT_INLINE void scale_components(const Structure& structure, Vector constants) {
  double scale = -math::kInfinity;
  for (int k = 0; k < structure.component_count; ++k)
    scale = math::max(constants[structure.components[k].constants + kGain], scale);
  constants[kScale] = scale = std::isfinite(scale) ? scale : 0;
  constants[kFloor] = 0;
  BELLFIT_UNROLL_IF_KNOWN
  for (int k = 0; k < structure.component_count; ++k) {
    const Vector own = constants + structure.components[k].constants;
    own[kGain] -= scale;
    own[kLevel] -= scale;
    Shapes::visit(structure.components[k].shape, [&](auto shape) {
      if (shape.kIsConstant) constants[kFloor] += std::exp2(own[kGain]);
    });
  }
}

/// The rest of the work on such a set takes 32 lanes, and comes with the pass over its events.
BELLFIT_HD inline void begin_formula_set(const Frame& frame, Vector parameters, Vector constants) {
  for (int k = 0; k < frame.structure.component_count; ++k)
    constants[frame.structure.components[k].constants + kLevel] = 0;
  constants[kFault] = Fault().packed();
  constants[kPenalty] = penalty_of(frame, parameters);
  constants[kRoute] =
      static_cast<int>(std::isfinite(constants[kPenalty]) ? Route::kCareful : Route::kNoModel);
}

/// Turns a whole parameter set into constants, with or without those that only derivatives need.
BELLFIT_OUTLINED void prepare_set(const Frame& frame, Vector parameters, Vector constants, bool extras) {
  const Structure& structure = frame.structure;
  if (structure.components[0].shape == kFormulaShape)
    return frame.threads.once([&] { begin_formula_set(frame, parameters, constants); });
  int route = 0;
  frame.threads.each(structure.component_count, [&](int k) BELLFIT_INLINE_IF_KNOWN {
    const Route own = prepare_component(frame, structure.components[k], parameters, constants, extras);
    route = math::max(route, static_cast<int>(own));
  });
  route = frame.threads.largest(route);
  frame.threads.once([&] {
    scale_components(structure, constants);
    constants[kPenalty] = penalty_of(frame, parameters);
    constants[kRoute] = std::isfinite(constants[kPenalty]) ? route : static_cast<int>(Route::kNoModel);
  });
}

/// Copies a set's constants to floats, with the locations measured from the events' origin.
BELLFIT_HD inline void prepare_floats(const Frame& frame, Vector constants, math::Fields<float> floats) {
  if (route_of(constants) != Route::kFloat) return;
  const Structure& structure = frame.structure;
  floats[kFloor] = static_cast<float>(constants[kFloor]);
  for (int k = 0; k < structure.component_count; ++k) {
    const int first = structure.components[k].constants;
    const int end =
        k + 1 < structure.component_count ? structure.components[k + 1].constants : structure.constant_count;
    floats[first + kGain] = static_cast<float>(constants[first + kGain]);
    for (int field = first + kComponentFields, c = 0; field < end; ++field, ++c) {
      const double value = constants[field] - (c < structure.columns ? frame.events.origin(c) : 0);
      const bool in_range =
          c < structure.columns || value == 0 || (std::abs(value) > 1e-30 && std::abs(value) < 1e30);
      if (!in_range) constants[kRoute] = static_cast<int>(Route::kDouble);
      floats[field] = in_range ? static_cast<float>(value) : 0;
    }
  }
}

}  // namespace bellfit::model
