#pragma once

// The structures of the commonest small fits, as constants: a Gaussian on a background in one bounded column,
// with no parameter fixed, tied or constrained; and a round spot on a camera's pixels.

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

/// Its shapes are formulas, whose constants the step does not read.
struct RoundSpot {
  static constexpr Structure structure() {
    enum { kMeanX, kMeanY, kSigmaX, kSigmaY, kRho, kYield, kBackground, kParameters };
    Structure made;
    made.columns = made.window.count = 2;
    made.window.column[1] = 1;
    made.extended = true;
    made.weighting = Weighting::kCounts;
    made.components[0] = {
        .shape = kFormulaShape, .size = kYield, .free_size = 3, .own_size = 3, .is_peak = true};
    made.components[1] = {.shape = kFormulaShape, .first = kBackground};
    made.component_count = made.term_count = 2;
    made.terms[0] = kYield;
    made.terms[1] = kBackground;
    for (int c = 0; c < 2; ++c) {
      made.parameters[kMeanX + c] = {.role = Role::kLocation,
                                     .has_natural_chart = true,
                                     .column = c,
                                     .partner = kSigmaX + c,
                                     .variable = c};
      made.parameters[kSigmaX + c] = {
          .role = Role::kWidth, .has_natural_chart = true, .column = c, .partner = kMeanX + c, .variable = 2};
      made.parameters[kYield + c] = {.component = c, .variable = 3 + c};
    }
    made.parameters[kRho] = {
        .role = Role::kCorrelation, .other_column = 1, .partner = kSigmaX, .other_partner = kSigmaY};
    for (const int p : {kMeanX, kMeanY, kSigmaX, kYield, kBackground})
      made.variables[made.variable_count++] = {p, p == kSigmaX ? 2 : 1};
    made.component_parameter_count = made.parameter_count = kParameters;
    place_constants(made);
    return made;
  }
};

/// Calls `function(known)` if `known.structure()` is the layout's, and says whether it did. The code for a
/// known structure knows no masks, and takes the window from the options.
template <class Function>
bool visit_known_structure(const Layout& layout, const Function& function) {
  const auto is_closed = [&](int c) { return std::isfinite(layout.bounds[c].hi - layout.bounds[c].lo); };
  if (layout.measure == Measure::kBins && layout.columns == 2 && is_closed(0) && is_closed(1)) {
    static constexpr Structure kSpot = RoundSpot::structure();
    const auto own = std::make_unique<Structure>(layout);
    place_constants(*own);
    return *own == kSpot && (function(RoundSpot{}), true);
  }
  const auto visit = [&]<class Known>(Known known) {
    static constexpr Structure kStructure = Known::structure();
    return static_cast<const Structure&>(layout) == kStructure && (function(known), true);
  };
  return visit(PeakOn<Flat, false>{}) || visit(PeakOn<Flat, true>{}) || visit(PeakOn<Exponential, false>{}) ||
         visit(PeakOn<Exponential, true>{});
}

}  // namespace bellfit::model
