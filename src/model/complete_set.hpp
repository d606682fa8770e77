#pragma once

// From the free and fixed parameters of a set that a user gave, or that a fit reports, to all of them.

#include "model/parameter_map.hpp"

namespace bellfit::model {

BELLFIT_HD inline int missing_cells(const Component& component, math::Vector parameters) {
  int missing = 0;
  for (int i = 0; i < component.size; ++i) missing += std::isnan(parameters[component.first + i]) ? 1 : 0;
  return missing;
}

/// A fit with fewer components than the model leaves the others wholly empty. Their amplitudes are 0.
BELLFIT_HD inline void fill_absent_amplitudes(const Structure& structure, math::Vector parameters) {
  for (int k = 0; k < structure.component_count; ++k) {
    const Component& component = structure.components[k];
    if (!std::isnan(parameters[component.amplitude()])) continue;
    const int missing = missing_cells(component, parameters);
    if (missing > 0 && missing >= component.own_size) parameters[component.amplitude()] = 0;
  }
}

/// Fractions that add up to more than 1 leave the last one NaN.
BELLFIT_HD inline void fill_last_fraction(const Structure& structure, math::Vector parameters) {
  constexpr double kRounding = 4e-15;
  double rest = 1;
  for (int term = 0; term + 1 < structure.term_count; ++term) {
    const double fraction = parameters[structure.terms[term]];
    rest = fraction > 1 + kRounding ? math::kNaN : rest - fraction;
  }
  const bool is_empty = missing_cells(structure.components[structure.component_count - 1], parameters) > 0;
  parameters[structure.last_term()] = std::abs(rest) < kRounding && (rest < 0 || is_empty) ? 0
                                      : rest >= 0                                          ? rest
                                                                                           : math::kNaN;
}

/// A fit leaves a formula that rests on its limit beyond it, by at most this share of its rough error.
inline constexpr double kLimitTolerance = 1e-7;

/// A component whose amplitude a formula has brought to 0 may have an empty shape.
BELLFIT_OUTLINED void settle_vanished_amplitudes(const Structure& structure, math::Vector parameters) {
  for (int k = 0; k < structure.component_count; ++k) {
    const Component& component = structure.components[k];
    if (structure.parameters[component.amplitude()].formula != kNone &&
        !(parameters[component.amplitude()] > 0) && missing_cells(component, parameters) > 0)
      parameters[component.amplitude()] = 0;
  }
}

/// A share or a last fraction below 0 makes the set no model.
BELLFIT_OUTLINED void refuse_negative_shares(const Structure& structure, math::Vector parameters) {
  for (int p = 0; p < structure.parameter_count; ++p) {
    const bool is_part =
        structure.parameters[p].role == Role::kShare || (!structure.extended && p == structure.last_term());
    if (is_part && parameters[p] < -10 * kLimitTolerance)
      parameters[structure.components[0].amplitude()] = math::kNaN;
  }
}

BELLFIT_HD inline void complete_set(const Structure& structure, const ParameterMap& map,
                                    math::Vector parameters) {
  fill_absent_amplitudes(structure, parameters);
  if (structure.balances_fractions) fill_last_fraction(structure, parameters);
  if (structure.formulas() == 0) return;
  map.apply(parameters);
  settle_vanished_amplitudes(structure, parameters);
  refuse_negative_shares(structure, parameters);
}

}  // namespace bellfit::model
