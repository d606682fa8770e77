#include "model/lowering/mass_formulas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/rewrite.hpp"
#include "model/formulas/analysis.hpp"
#include "model/formulas/factor_formulas.hpp"
#include "model/formulas/lobatto.hpp"
#include "model/library/library.hpp"
#include "model/parameter_map.hpp"

namespace bellfit::model {
namespace {

/// The integral of a shape that has no closed one, by a fixed rule between its landmarks. A derived quantity
/// is a formula, and so cannot choose its panels as the normaliser does. It is NaN where they do not suffice.
class FixedRule {
 public:
  explicit FixedRule(const FactorFormulas& factor)
      : x_(factor.site().x()), density_(factor.density()), landmarks_(factor.landmarks()) {
    const auto is_curved = [&](Symbol joint) { return !straight_root(joint, x_); };
    if (factor.site().columns.size() > 1 || std::ranges::any_of(landmarks_.joints, is_curved)) {
      throw InputError(
          fmt::format("yield_in integrates a formula only in one column, and if its joints are given "
                      "directly, as in x<edge; {} is no such one. Sum the probabilities of --members",
                      factor.shape().name));
    }
  }

  Symbol log_mass(SymbolRange range) const {
    constexpr double kTolerance = 1e-4;  // of the estimate, whose square is about the error
    if (landmarks_.support)
      range = {max(range.lo, landmarks_.support->lo), min(range.hi, landmarks_.support->hi)};
    const Symbols edges = landmarks_.stretch ? stretched_edges(range) : edges_between_landmarks(range);
    Symbol sum = x_.constant(0);
    Symbol doubt = sum;
    const Symbol level = level_in(edges);
    const QuadratureRule rule = lobatto_rule();
    for (std::size_t panel = 1; panel < edges.size(); ++panel) {
      const Symbol length = edges[panel] - edges[panel - 1];
      Symbols checks(std::size(rule.checks), x_.constant(0));
      for (int node = 0; node < QuadratureRule::kNodes; ++node) {
        const Density own = at(edges[panel - 1] + length * rule.places[node]);
        const Symbol value = scaled(length, own.factor * exp(own.exponent - level));
        sum = sum + value * rule.weights[node];
        for (std::size_t i = 0; i < checks.size(); ++i) checks[i] = checks[i] + value * rule.checks[i][node];
      }
      for (const Symbol check : checks) doubt = doubt + abs(check);
    }
    return choose(frozen(doubt <= sum * kTolerance), level + log(sum), math::kNaN);
  }

 private:
  Density at(Symbol place) const {
    Symbol log_step = place.constant(0);
    if (const auto& stretch = landmarks_.stretch) {
      log_step = log(place.then(expression::Operation::kCosh) * stretch->scale);
      place = stretch->centre + stretch->scale * place.then(expression::Operation::kSinh);
    }
    const auto moved =
        expression::substitute(x_.graph(), std::array{density_.exponent.node(), density_.factor.node()},
                               {{x_.node(), place.node()}});
    return {log_step + Symbol(x_.graph(), moved[0]), {x_.graph(), moved[1]}};
  }

  /// The largest exponent in the panels' middles.
  Symbol level_in(const Symbols& edges) const {
    Symbol level = x_.constant(std::numeric_limits<double>::lowest());
    for (std::size_t panel = 1; panel < edges.size(); ++panel)
      level = max(level, at((edges[panel - 1] + edges[panel]) / 2).exponent);
    return frozen(level);
  }

  Symbols stretched_edges(SymbolRange range) const {
    const Landmarks::Stretch stretch = landmarks_.stretch.value();
    const auto w_of = [&](Symbol x) {
      return ((x - stretch.centre) / stretch.scale).then(expression::Operation::kAsinh);
    };
    Symbols edges;
    for (const double w : {-60.0, -10.0, -3.0, 0.0, 3.0, 10.0, 60.0})
      edges.push_back(min(max(w_of(range.lo), w), w_of(range.hi)));
    return edges;
  }

  /// By bisection. If the function keeps its sign, that gives an end of the range, which does no harm.
  Symbol rough_root(Symbol function, SymbolRange range) const {
    constexpr int kHalvings = 16;
    const auto is_negative = [&](Symbol place) {
      return expression::substitute(function, {{x_.node(), place.node()}}) < 0;
    };
    Symbol place = range.lo;
    Symbol step = range.hi - range.lo;
    for (int halving = 0; halving < kHalvings; ++halving) {
      step = step * 0.5;
      place = choose(equal(is_negative(place + step), is_negative(range.lo)), place + step, place);
    }
    return frozen(choose(place.then(expression::Operation::kIsMissing), range.lo, place));
  }

  Symbols edges_between_landmarks(SymbolRange range) const {
    Symbols sorted{range.lo, range.hi};
    for (const Symbols* functions : {&landmarks_.joints, &landmarks_.places}) {
      for (const Symbol function : *functions) {
        const auto root = straight_root(function, x_);
        sorted.insert(sorted.end() - 1,
                      min(max(root ? *root : rough_root(function, range), range.lo), range.hi));
        for (std::size_t i = sorted.size() - 2; i > 1; --i)
          std::tie(sorted[i - 1], sorted[i]) =
              std::pair(min(sorted[i - 1], sorted[i]), max(sorted[i - 1], sorted[i]));
      }
    }
    Symbols edges{range.lo};
    for (std::size_t i = 1; i < sorted.size(); ++i) {  // A narrow feature lies at a piece's end.
      for (const double way : {0.1, 0.9, 1.0})
        edges.push_back(sorted[i - 1] + (sorted[i] - sorted[i - 1]) * way);
    }
    return edges;
  }

  Symbol x_;
  Density density_;
  Landmarks landmarks_;
};

/// In the region that is fitted, in which `own`, if given, takes the place of a column's segments.
Symbol log_mass_of(const FactorFormulas& factor, const std::optional<FactorFormulas::Slab>& own) {
  if (factor.shape().log_mass) return factor.log_mass_in_region(own);
  const FixedRule rule(factor);
  Symbol sum = factor.site().x().constant(library::kMinusInfinity);
  for (const std::vector<SymbolRange>& box : factor.boxes(own))
    sum = library::log_add(sum, rule.log_mass(box.front()));
  return sum;
}

}  // namespace

Symbol events_between(Model& model, int component, int column, Symbol lo, Symbol hi) {
  const Layout& layout = *model.layout;
  const Form& form = model.forms[component];
  if (layout.traits[component].is_per_event) {
    throw InputError(
        fmt::format("with --errors or covariates, the events of '{}' in a range depend on each one's, so "
                    "yield_in has no formula; write one with erf, or sum the probabilities of --members",
                    model.component_labels[component]));
  }
  const auto input = [&](int number) { return Symbol(model.graph, model.graph.input(number)); };
  Symbol events = input(layout.components[component].amplitude());
  if (!layout.extended && layout.has_masks())
    throw InputError("with masked bins the number of events is not known, so yield_in needs --extended");
  if (!layout.extended) events = events * input(GroupFacts::kEventsInput);
  for (const Form::InnerShare& share : form.inner_shares)
    events = events * input(share.parameter) * share.parts;
  const FactorFormulas factor(model, model.graph, *std::ranges::find_if(form.factors, [&](const Factor& own) {
                                return std::ranges::count(own.columns, column) > 0;
                              }));
  if (factor.shape().convolution) {
    throw InputError(
        fmt::format("yield_in has no formula for '{}', which is a template or a convolution; sum the "
                    "probabilities of --members",
                    model.component_labels[component]));
  }
  const Symbol share = exp(log_mass_of(factor, {{column, {lo, hi}}}) - log_mass_of(factor, std::nullopt));
  return choose(hi < lo, math::kNaN, scaled(events, share));
}

}  // namespace bellfit::model
