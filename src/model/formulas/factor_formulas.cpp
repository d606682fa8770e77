#include "model/formulas/factor_formulas.hpp"

#include "expression/rewrite.hpp"
#include "model/bins.hpp"
#include "model/inputs.hpp"
#include "model/library/library.hpp"

namespace bellfit::model {

FactorFormulas::FactorFormulas(const Model& model, expression::Graph& graph, const Factor& factor)
    : model_(model), layout_(*model.layout), graph_(graph), factor_(factor) {
  site_.is_bounded = true;
  for (const int c : factor.columns) {
    const auto [lo, hi] = layout_.bounds[c];
    site_.columns.push_back(input(input::kValue + c));
    site_.extents.push_back({std::isfinite(lo) ? constant(lo) : input(GroupFacts::lo_input(c)),
                             std::isfinite(hi) ? constant(hi) : input(GroupFacts::hi_input(c))});
    site_.is_bounded &= std::isfinite(hi - lo) || layout_.is_binned();
    for (const int other : factor.columns) {
      if (!factor.has_errors || other > c) break;
      site_.errors.push_back(other == c || model.errors_are_correlated
                                 ? input(input::kErrorCovariance + math::lower(c, other))
                                 : constant(0));
    }
  }
  for (int p = factor.first; p < factor.first + std::ssize(factor.parameters); ++p) {
    site_.parameters.push_back(input(p));
    site_.is_zero.push_back(model.rules[p].fixed == Given{0});
  }
  for (const expression::Node formula : factor.formulas) site_.formulas.emplace_back(graph, formula);
}

Symbol FactorFormulas::own(Symbol formula) const {
  const auto is_here = [&](const Form& form) {
    return std::ranges::count(form.factors, &factor_, [](const Factor& one) { return &one; }) > 0;
  };
  return expression::substitute(formula, std::ranges::find_if(model_.forms, is_here)->own_terms);
}

Symbols FactorFormulas::parameters() const {
  Symbols values = site_.parameters;
  for (Symbol& value : values) value = own(value);
  return values;
}

Density FactorFormulas::density() const {
  const Density density = shape().density(site_);
  return {own(density.exponent), own(density.factor)};
}

/// Of one column of a shape that is a product of the same shape in each, as `flat` and `exp` are.
Symbol FactorFormulas::log_marginal(std::size_t place) const {
  Site site = site_;
  site.columns = {site_.columns[place]};
  site.extents = {site_.extents[place]};
  if (!site.parameters.empty()) site.parameters = {site_.parameters[place]};
  return own(shape().density(site).exponent - shape().log_mass(site, segments_of(place)));
}

Density FactorFormulas::without_missing(Density normalised) const {
  for (std::size_t place = 0; place < factor_.columns.size(); ++place) {
    const int c = factor_.columns[place];
    if ((layout_.optional_columns >> c & 1U) == 0) continue;
    const Symbol is_missing = input(input::kErrorCovariance + math::lower(c, c)) >= kMissingVariance;
    if (factor_.columns.size() == 1)
      return {choose(is_missing, 0, normalised.exponent), choose(is_missing, 1, normalised.factor)};
    // A Gaussian has taken the marker as that column's variance, which leaves a constant factor.
    const Symbol excess =
        factor_.has_errors ? constant(-std::log(kMissingError) - math::kLogSqrtTwoPi) : log_marginal(place);
    normalised.exponent = normalised.exponent - choose(is_missing, excess, 0);
  }
  return normalised;
}

Landmarks FactorFormulas::landmarks() const {
  Landmarks found = shape().landmarks ? shape().landmarks(site_) : Landmarks();
  for (Symbol& joint : found.joints) joint = own(joint);
  for (Symbol& place : found.places) place = own(place);
  if (found.stretch) found.stretch = {own(found.stretch->centre), own(found.stretch->scale)};
  if (found.support) found.support = {own(found.support->lo), own(found.support->hi)};
  return found;
}

std::optional<Integrand> FactorFormulas::integrand() const {
  std::optional<Integrand> whole =
      shape().convolution ? shape().convolution(site_).kernel : Integrand{density(), {}};
  if (!whole) return whole;
  for (const Symbol column : shape().convolution ? Symbols() : site_.columns)
    whole->axes.push_back({column, landmarks()});
  for (std::size_t place = 0; place < factor_.columns.size(); ++place) {
    Integrand::Axis& axis = whole->axes[whole->is_convolved ? 1 : place];
    const int box = input::kBox + 2 * factor_.columns[place];
    SymbolRange within{input(box), input(box + 1)};
    if (const auto& support = axis.landmarks.support)
      within = {max(within.lo, support->lo), min(within.hi, support->hi)};
    for (const auto& [lo, hi] : shape().histogram ? std::vector{within} : segments_of(place))
      axis.segments.push_back({max(lo, within.lo), min(hi, within.hi)});
  }
  return whole;
}

bool FactorFormulas::has_covariates() const {
  Symbols used = shape().convolution ? parameters() : Symbols{density().exponent, density().factor};
  used.insert(used.end(), site_.formulas.begin(), site_.formulas.end());
  return std::ranges::any_of(used, [](Symbol one) { return uses_input(one, input::is_covariate); });
}

Symbol FactorFormulas::is_surely_positive() const {
  return shape().is_surely_positive ? own(shape().is_surely_positive(site_)) : constant(1);
}

Symbol FactorFormulas::is_in_range(int place) const {
  const ParameterInfo& info = factor_.parameters[place];
  const Symbol value = site_.parameters[place];
  switch (info.role) {
    case Role::kWidth:
      return factor_.has_errors || info.other_partner != kNone ? value >= 0 : value > 0;
    case Role::kScale:
      return value > 0;
    case Role::kCorrelation:
      return abs(value) <= 1 ||
             equal(site_.parameters[info.partner] * site_.parameters[info.other_partner], 0);
    case Role::kFactor:
      if (!info.is_positive) return constant(1);
      return info.partner == kNone ? value > 0 : value > 0 || site_.parameters[info.partner] > library::kHuge;
    default:
      return info.is_positive ? value >= 0 : constant(1);
  }
}

/// A --limit on a parameter that differs from event to event must hold for each.
Symbol FactorFormulas::is_valid() const {
  Symbol holds = shape().is_valid ? shape().is_valid(site_) : constant(1);
  for (int place = 0; place < std::ssize(site_.parameters); ++place) {
    holds = holds && is_in_range(place);
    const Rule& rule = model_.rules[factor_.first + place];
    if (rule.is_per_event && std::isfinite(rule.range.lo))
      holds = holds && site_.parameters[place] >= rule.range.lo;
    if (rule.is_per_event && std::isfinite(rule.range.hi))
      holds = holds && site_.parameters[place] <= rule.range.hi;
  }
  return own(holds);
}

Symbols FactorFormulas::start() const {
  std::vector<RoughColumn> columns;
  Symbols correlations;
  for (const int c : factor_.columns) {
    const auto field = [&](input::GuessField which) { return input(input::of_guess(c, which)); };
    columns.push_back({field(input::kCentre), field(input::kWidth), field(input::kMean), field(input::kError),
                       field(input::kHighestEvent), site_.extents[columns.size()]});
    for (const int other : factor_.columns) {
      if (other > c)
        correlations.push_back(input(input::kGuessedRho + math::pair_index(c, other, layout_.columns)));
    }
  }
  return shape().start({columns.front(), columns, correlations, input(input::kLeansHigh), input(input::kTail),
                        static_cast<int>(site_.parameters.size()), site_.parameters, factor_.is_drawn});
}

std::vector<SymbolRange> FactorFormulas::segments_of(std::size_t place) const {
  const int c = factor_.columns[place];
  const bool is_open = !std::isfinite(layout_.bounds[c].hi - layout_.bounds[c].lo);
  std::vector<SymbolRange> ranges;
  for (const Interval segment : std::span(layout_.segments[c].of, layout_.segments[c].count)) {
    SymbolRange& range = ranges.emplace_back(SymbolRange{constant(segment.lo), constant(segment.hi)});
    if ((shape().reach != ShapeInfo::kEndsAtEvents && !layout_.is_binned()) || !is_open) continue;
    range.lo = max(site_.extents[place].lo, range.lo);
    range.hi = max(min(site_.extents[place].hi, range.hi), range.lo);
  }
  return ranges;
}

std::vector<std::vector<SymbolRange>> FactorFormulas::boxes(const std::optional<Slab>& slab) const {
  std::vector<std::vector<SymbolRange>> boxes{{}};
  for (std::size_t place = 0; place < factor_.columns.size(); ++place) {
    std::vector<std::vector<SymbolRange>> longer;
    for (const SymbolRange& range :
         slab && slab->column == factor_.columns[place] ? std::vector{slab->range} : segments_of(place)) {
      for (const std::vector<SymbolRange>& box : boxes) longer.emplace_back(box).push_back(range);
    }
    boxes = std::move(longer);
  }
  return boxes;
}

Symbol FactorFormulas::log_mass_in_region(const std::optional<Slab>& slab) const {
  Symbol sum = constant(library::kMinusInfinity);
  for (const std::vector<SymbolRange>& box : boxes(slab))
    sum = library::log_add(sum, shape().log_mass(site_, box));
  return own(sum);
}

Symbol FactorFormulas::log_mass_in_bin() const {
  std::vector<SymbolRange> bin;
  for (const int c : factor_.columns)
    bin.push_back({input(input::kCovariate + bins::lo(c)), input(input::kCovariate + bins::hi(c))});
  return own(shape().log_mass(site_, bin));
}

Symbol FactorFormulas::log_mass_in_box() const {
  std::vector<SymbolRange> box;
  for (const int c : factor_.columns)
    box.push_back({input(input::kBox + 2 * c), input(input::kBox + 2 * c + 1)});
  Site site = site_;
  for (int a = 0; a < std::ssize(box) && box.size() > 2; ++a) {
    for (int b = 0; b < a && !site.errors.empty(); ++b) site.errors[math::lower(a, b)] = constant(0);
    site.is_zero.assign(site.is_zero.size(), true);
  }
  return own(shape().log_mass(site, box));
}

}  // namespace bellfit::model
