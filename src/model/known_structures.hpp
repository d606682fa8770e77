#pragma once

// The structures of the commonest small fits, as constants: a Gaussian on a background in one bounded column,
// with no parameter fixed, tied or constrained.

#include "model/mixture.hpp"

namespace bellfit::model {

template <class Background, bool Extended>
struct PeakOn {
  static constexpr Structure structure() {
    Structure made;
    made.columns = made.window.count = 1;
    made.extended = Extended;
    made.balances_fractions = !Extended;
    const auto add = [&](int shape, std::initializer_list<Role> roles) {
      const int size = static_cast<int>(roles.size()) - 1;
      made.components[made.component_count] = {shape, made.parameter_count, size, size, size};
      for (const Role role : roles) {
        const int p = made.parameter_count++;
        made.parameters[p] = {.role = role, .component = made.component_count, .variable = p};
        made.variables[made.variable_count++].parameter = p;
      }
      made.terms[made.term_count++] = made.components[made.component_count++].amplitude();
    };
    add(kGaussShape, {Role::kLocation, Role::kWidth, Role::kAmplitude});
    made.components[0].is_peak = true;
    for (const int p : {0, 1}) {
      made.parameters[p].partner = 1 - p;
      made.parameters[p].has_natural_chart = true;
    }
    if (Background::kIsConstant) {
      add(Shapes::place_of<Background>(), {Role::kAmplitude});
    } else {
      add(Shapes::place_of<Background>(), {Role::kSlope, Role::kAmplitude});
    }
    made.component_parameter_count = made.parameter_count;
    place_constants(made);
    return made;
  }
};

/// Calls `function(known)` if `known.structure()` is this one, and says whether it did.
template <class Function>
bool visit_known_structure(const Structure& structure, const Function& function) {
  const auto visit = [&]<class Known>(Known known) {
    static constexpr Structure kStructure = Known::structure();
    return structure == kStructure && (function(known), true);
  };
  return visit(PeakOn<Flat, false>{}) || visit(PeakOn<Flat, true>{}) || visit(PeakOn<Exponential, false>{}) ||
         visit(PeakOn<Exponential, true>{});
}

}  // namespace bellfit::model
