#include "model/formulas/write_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/rewrite.hpp"
#include "model/convolution.hpp"
#include "model/formulas/analysis.hpp"
#include "model/templates.hpp"

namespace bellfit::model {
namespace {

/// A mass at a place that is a little further on, by `distance`, whose value is 0. Its moments are the
/// factors in the Taylor series of T(x - place - distance); see factor_table.hpp.
struct PointMass {
  Symbol place;
  Symbol mass;
  Symbol distance;
};

Symbols moving_joints(const Integrand& integrand, std::span<const int> variables) {
  Symbols joints = integrand.axes.back().landmarks.joints;
  std::erase_if(joints, [&](Symbol joint) {
    return !depends_on(joint, integrand.axes.back().variable) ||
           !uses_input(joint, [&](int number) { return std::ranges::count(variables, number) > 0; });
  });
  return joints;
}

/// The table's derivatives take each place to stay on its side of a joint. Where that moves on by d, the
/// lower side's formula takes over from the upper one's, which to second order is a mass halfway along d.
PointMass swept_by(Symbol joint, const Integrand& kernel, const ShapeInfo& shape) {
  constexpr double kBeside = 1e-12;
  const Integrand::Axis& axis = kernel.axes.back();
  const auto root = straight_root(joint, axis.variable);
  const bool has_steep_end = std::ranges::any_of(shape.parts, [](const ShapePart& part) {
    return part.shape != nullptr && part.shape->histogram == nullptr && is_broad(*part.shape);
  });
  if (!root || has_steep_end) {
    throw InputError(
        "a shape that is convolved with a template may have steps and kinks that move, but only such as "
        "x<edge or abs(x-mean); write it so, or --fix what moves them");
  }
  const Symbol halfway = change(*root) / 2;
  const Symbol beside = frozen((abs(*root) + axis.landmarks.stretch.value().scale) * kBeside);
  const Symbol level(joint.graph(), joint.graph().input(TablePrograms::kLevelInput));
  const Symbol density = scaled(kernel.density.factor, exp(kernel.density.exponent - level));
  const auto at = [&](Symbol place) {
    return expression::substitute(density, {{axis.variable.node(), (place + halfway).node()}});
  };
  return {*root, scaled(change(*root), at(frozen(*root) - beside) - at(frozen(*root) + beside)), halfway};
}

void add_with_derivatives(Symbol value, std::span<const int> variables, Symbols& results) {
  results.push_back(value);
  const std::size_t first = results.size();
  for (const int p : variables) results.push_back(expression::derivative(value, p));
  for (std::size_t i = 0; i < variables.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      results.push_back(expression::derivative(results[first + i], variables[j]));
  }
}

void write_points(const FactorFormulas& factor, std::span<const int> variables, TablePrograms& programs,
                  TableWriter& tables) {
  const auto [kernel, shift] = factor.shape().convolution(factor.site());
  std::vector<PointMass> points;
  if (!kernel) points.push_back({shift, shift.constant(1), change(shift)});
  for (const Symbol joint : kernel ? moving_joints(*kernel, variables) : Symbols())
    points.push_back(swept_by(joint, *kernel, factor.shape()));
  Symbols results;
  for (const auto& [place, mass, distance] : points) {
    results.push_back(place);
    for (const Symbol moment : {mass, -scaled(mass, distance), scaled(mass, distance * distance / 2)})
      add_with_derivatives(moment, variables, results);
  }
  programs.points = write_scalar_program(results, tables);
  programs.point_count = static_cast<int>(points.size());
}

void write_curves(const Factor& factor, TablePrograms& programs, TableWriter& tables) {
  std::vector<CurveFacts> facts;
  for (const TemplateCurves::Curve& curve : factor.curves->curves) {
    facts.push_back({tables.add(curve.knots), static_cast<int>(curve.knots.size()), curve.pitch});
    programs.most_knots = std::max(programs.most_knots, facts.back().knot_count);
  }
  programs.curves = tables.add(facts);
  programs.curve_parameter = first_template_fact(factor) + kCurveNumber;
  programs.has_bends = factor.curves->has_bends;
}

}  // namespace

TablePrograms write_table(const FactorFormulas& factor, std::span<const int> variables, bool is_binned,
                          TableWriter& tables) {
  TablePrograms programs;
  programs.variable_count = static_cast<int>(variables.size());
  if (!factor.shape().convolution) {
    if (is_binned && factor.columns().size() == 1 &&
        moving_joints(factor.integrand().value(), variables).empty())
      programs.of = TableOf::kBins;
    return programs;
  }
  if (factor.has_covariates()) {
    throw InputError(
        fmt::format("{} is tabulated once for all events, so it cannot depend on a covariate. Fit classes of "
                    "that with --bin-by or --split-by; voigt, exgauss and decay with --errors have formulas",
                    factor.shape().name));
  }
  if (const auto whole = factor.integrand();
      whole && whole->is_convolved && !moving_joints(*whole, variables).empty()) {
    throw InputError(
        "both parts of a conv have a step or a kink, and a free parameter moves one. --fix that, or write "
        "the convolution as a --shape, as in 'pulse(t0=1,a=2,b=1)=t>t0?exp((t0-t)/a)-exp((t0-t)/b):0'");
  }
  programs.of = factor.shape().histogram ? TableOf::kKernel : TableOf::kConvolution;
  if (programs.of == TableOf::kKernel) {
    write_curves(factor.factor(), programs, tables);
    write_points(factor, variables, programs, tables);
  }
  return programs;
}

}  // namespace bellfit::model
