#pragma once

#include "model/formulas/template_curve.hpp"
#include "model/model.hpp"

namespace bellfit::model {

/// What the bins of a template make for the groups.
struct TemplateCurves {
  struct Curve {
    std::vector<Knot> knots;
    double pitch = 0;  ///< see CurveFacts
    double events = 0;

    TemplateCurve view() const { return {knots.data(), static_cast<int>(knots.size())}; }
  };

  std::vector<Curve> curves;
  std::vector<int> curve_of_group;  ///< empty if one serves all
  bool has_bends = false;

  const Curve& of_group(std::int64_t group) const {
    return curves[curve_of_group.empty() ? 0 : curve_of_group[group]];
  }
};

/// Gives each factor with a template its curves, and fixes its TemplateFacts. Throws InputError.
void bind_templates(const Observables& observables, Layout& layout, Model& model);

/// The place of a factor's TemplateFacts among the parameters.
int first_template_fact(const Factor& factor);

}  // namespace bellfit::model
