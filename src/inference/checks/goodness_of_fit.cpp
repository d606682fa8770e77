// Pearson's sum has no fixed distribution after an unbinned fit: it lies between those of bins - 1 - k and
// bins - 1 degrees of freedom. So the part of the residuals that a small change of the k free parameters
// would absorb is taken out first (Dzhaparidze and Nikulin). What is left is a chi-square of bins - 1 - k.

#include "inference/checks/goodness_of_fit.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "inference/checks/equal_bins.hpp"
#include "inference/checks/expectation.hpp"
#include "inference/checks/histogram.hpp"
#include "model/complete_set.hpp"

namespace bellfit::inference {
namespace {

using Vector = std::vector<double>;

constexpr double kLeastEventsPerBin = 5;
constexpr double kLeastWeightedEventsPerBin = 20;  // since the bin's variance is an estimate too
constexpr double kMostBins = 400;
constexpr double kRelativeStep = 1e-5;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The fit with each amplitude replaced by the number of bins that its component is to have, and their sum. 2
/// n^(2/5) is the usual choice for one column. Two need more, or each is cut too seldom to show a second
/// peak. A peak gets as many as its own events would, so that it is resolved however small a part of the
/// whole it is.
std::pair<Expectation, double> wanted_bins(const Expectation& fit, const GroupView& events) {
  const model::Layout& layout = fit.layout();
  const bool weighted = layout.weighting == Weighting::kWeights;
  const double all = fit.events_in(fit.window());
  const double total = std::min(all, fit.weight());
  if (!(total > 0)) return {fit, 0};
  const double effective = weighted ? total * total / dot(events.weights, events.weights) : total;
  const auto bins_for = [&](double count, double least) {
    const double best = std::max(2 * layout.columns * std::pow(count, 0.4), least);
    return std::min({count / (weighted ? kLeastWeightedEventsPerBin : kLeastEventsPerBin), best, kMostBins});
  };
  const double plain = bins_for(effective, 2.0 * (layout.variable_count + 1));
  const bool has_deficit =
      std::ranges::any_of(std::span(layout.components, layout.component_count),
                          [&](const model::Component& own) { return fit.parameters()[own.amplitude()] < 0; });
  Vector parameters(fit.parameters().begin(), fit.parameters().end());
  double sum = plain;
  for (int k = 0; k < layout.component_count && !has_deficit; ++k) {
    const double share = fit.events_of(k) / all;
    if (!layout.components[k].is_peak || !(share > 0)) continue;
    const double bins = std::max(bins_for(share * effective, 0), share * plain);
    parameters[layout.components[k].amplitude()] *= bins / (share * plain);
    sum += bins - share * plain;
  }
  return {fit.with(parameters), sum};
}

/// A change of a parameter that is small against what it takes to change the model.
double small_step(const Expectation& fit, int index) {
  const model::Parameter& parameter = fit.layout().parameters[index];
  const double value = fit.parameters()[index];
  switch (parameter.role) {
    case model::Role::kLocation:
    case model::Role::kWidth:
      if (!fit.is_peak(parameter.component, parameter.column)) return kRelativeStep * std::abs(value);
      return std::max(kRelativeStep * fit.observed_width(parameter.component, parameter.column),
                      1e-15 * std::abs(value));
    case model::Role::kCorrelation:
      return -std::copysign(kRelativeStep * (1 - std::abs(value)), value);
    case model::Role::kSlope:
      return kRelativeStep / (fit.extent()[parameter.column].hi - fit.extent()[parameter.column].lo);
    case model::Role::kShare:
      return kRelativeStep * std::min(value, 1 - value);
    default:
      return kRelativeStep * std::abs(value);
  }
}

/// The same for a --parameter, which has no scale but that of what it moves. `map` has its derivatives at the
/// fit.
double small_step_through(const model::ParameterMap& map, const Expectation& fit, int variable,
                          std::int64_t group) {
  const model::Layout& layout = fit.layout();
  double step = math::kInfinity;
  map.each_slope(variable, [&](int p, double slope) {
    const double own = p < layout.component_parameter_count ? std::abs(small_step(fit, p) / slope) : 0;
    if (own > 0) step = std::min(step, own);
  });
  for (const model::Constraint& constraint : std::span(layout.constraints, layout.constraint_count)) {
    if (layout.parameters[constraint.parameter].variable == variable)
      step = std::min(step, kRelativeStep * layout.value_for(group, constraint.deviation));
  }
  return std::isfinite(step) ? step : 0;
}

/// Scales the free fractions so that all fractions add up to 1 again.
void restore_fractions(const model::Layout& layout, Vector& parameters) {
  double fixed = 0;
  double free = 0;
  const auto is_free = [&](int index) { return layout.parameters[index].variable != model::kNone; };
  const std::span terms(layout.terms, layout.term_count);
  for (const int fraction : terms) (is_free(fraction) ? free : fixed) += parameters[fraction];
  for (const int fraction : terms) {
    if (is_free(fraction)) parameters[fraction] *= (1 - fixed) / free;
  }
}

Expectation with_variable_moved(const Expectation& fit, int variable, std::int64_t group) {
  const model::Layout& layout = fit.layout();
  Vector parameters(fit.parameters().begin(), fit.parameters().end());
  const math::Vector set(parameters.data());
  const model::HostMap map(layout);
  map.run(model::Program::kDerivatives, set);
  const int own = layout.variables[variable].parameter;
  const double step = layout.parameters[own].role == model::Role::kPlain
                          ? small_step_through(map, fit, variable, group)
                          : small_step(fit, own);
  model::each_copy(layout, variable, [&](int p) { parameters[p] += step; });
  if (layout.balances_fractions) restore_fractions(layout, parameters);
  map.apply(set);
  model::settle_vanished_amplitudes(layout, set);
  return fit.with(parameters);
}

/// A variable on a bound cannot absorb anything, and neither can a meaningless one, which is NaN.
bool can_move(const Expectation& fit, int variable) {
  const Interval limits = fit.layout().limits[variable];
  const double value = fit.parameters()[fit.layout().variables[variable].parameter];
  return limits.lo < value && value < limits.hi;
}

/// What the events put into the cells of the test. A cell is one box or several.
struct Tally {
  std::vector<Box> boxes{};
  std::vector<std::size_t> cell_of_box{};
  Vector observed{};
  Vector squares{};  ///< of the weights
  double slope = 1;  ///< of a cell's squares on its content
};

Tally tally_events(const GroupView& events, const EqualBins& bins) {
  const std::size_t cells = bins.boxes().size();
  Tally tally{bins.boxes(), std::vector<std::size_t>(cells), Vector(cells), Vector(cells)};
  std::iota(tally.cell_of_box.begin(), tally.cell_of_box.end(), 0);
  double cubes = 0;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const std::size_t cell = bins.bin_of(events, event);
    const double weight = events.weight(event);
    tally.observed[cell] += weight;
    tally.squares[cell] += weight * weight;
    cubes += weight * weight * weight;
  }
  tally.slope = std::abs(cubes) / std::reduce(tally.squares.begin(), tally.squares.end());
  return tally;
}

/// Neighbouring bins are merged until they expect enough. The last cell takes what is left.
Tally tally_bins(const Expectation& fit, const GroupView& rows) {
  const Histogram histogram(fit, rows);
  double variance = 0;
  for (const Histogram::Bin& bin : histogram.bins()) variance += bin.variance;
  Tally tally{.slope = variance / fit.weight()};
  const double least = fit.layout().weighting == Weighting::kWeights
                           ? kLeastWeightedEventsPerBin * tally.slope
                           : kLeastEventsPerBin;
  std::vector<const Histogram::Bin*> used;
  std::size_t cells = 0;
  double expected = 0;
  for (const Histogram::Bin& bin : histogram.bins()) {
    if (bin.is_masked) continue;
    used.push_back(&bin);
    tally.boxes.push_back(bin.box);
    tally.cell_of_box.push_back(cells);
    if (!((expected += fit.events_in(bin.box)) >= least)) continue;
    ++cells;
    expected = 0;
  }
  tally.observed = tally.squares = Vector(cells);
  for (std::size_t box = 0; box < used.size() && cells > 0; ++box) {
    const std::size_t cell = tally.cell_of_box[box] = std::min(tally.cell_of_box[box], cells - 1);
    tally.observed[cell] += used[box]->content;
    tally.squares[cell] += used[box]->variance;
  }
  return tally;
}

Tally tally_of(const Expectation& fit, const GroupView& events) {
  if (fit.layout().is_binned()) return tally_bins(fit, events);
  const auto [measure, wanted] = wanted_bins(fit, events);
  return wanted >= 2 ? tally_events(events, EqualBins(measure, events, static_cast<int>(wanted))) : Tally();
}

/// The bins' residuals in units of their standard deviations, followed by those of the constraints.
class Residuals {
 public:
  Residuals(const Expectation& fit, const GroupView& events, const Tally& tally)
      : fit_(fit), tally_(tally), constraint_shifts_(events.constraint_shifts), group_(events.group) {
    for (int component = 0; component < fit.layout().component_count; ++component)
      shares_.push_back(shares_of(fit, component));
    expected_ = expected_under(fit);
    find_variances();
  }

  Vector values() const {
    Vector result = standardised([&](std::size_t bin) { return tally_.observed[bin] - expected_[bin]; },
                                 [&](const model::Constraint& constraint) {
                                   return fit_.layout().value_for(group_, constraint.mean) -
                                          fit_.parameters()[constraint.parameter];
                                 });
    for (std::size_t i = 0; i < constraint_shifts_.size(); ++i) result[cells() + i] += constraint_shifts_[i];
    return result;
  }

  /// Where they go when the parameters become those of `moved`.
  Vector direction_to(const Expectation& moved) const {
    const Vector expected = expected_under(moved);
    return standardised([&](std::size_t bin) { return expected[bin] - expected_[bin]; },
                        [&](const model::Constraint& constraint) {
                          return moved.parameters()[constraint.parameter] -
                                 fit_.parameters()[constraint.parameter];
                        });
  }

  /// Where they go when the number of events changes.
  Vector direction_of_total() const {
    return standardised([&](std::size_t bin) { return kRelativeStep * expected_[bin]; },
                        [](const model::Constraint&) { return 0.0; });
  }

 private:
  std::size_t cells() const { return tally_.observed.size(); }

  Vector shares_of(const Expectation& expectation, int component) const {
    Vector shares(cells());
    for (std::size_t box = 0; box < tally_.boxes.size(); ++box)
      shares[tally_.cell_of_box[box]] += expectation.share_in(tally_.boxes[box], component);
    return shares;
  }

  Vector expected_under(const Expectation& other) const {
    Vector expected(cells());
    for (int index = 0; index < fit_.layout().component_count; ++index) {
      const model::Component& component = fit_.layout().components[index];
      const bool same_shape = std::ranges::equal(fit_.parameters().subspan(component.first, component.size),
                                                 other.parameters().subspan(component.first, component.size));
      const Vector shares = same_shape ? shares_[index] : shares_of(other, index);
      for (std::size_t bin = 0; bin < expected.size(); ++bin)
        expected[bin] += other.events_of(index) * shares[bin];
    }
    return expected;
  }

  void find_variances() {
    variances_ = expected_;
    if (fit_.layout().weighting != Weighting::kWeights) return;
    // A bin that fell short by chance has too small a sum of squares as well. The slope of the one on the
    // other undoes that, and gives Pearson's variance for equal weights.
    for (std::size_t bin = 0; bin < cells(); ++bin) {
      const double squares = tally_.squares[bin];
      variances_[bin] =
          std::max(squares + tally_.slope * (expected_[bin] - tally_.observed[bin]), squares / 2);
    }
  }

  template <class OfBin, class OfConstraint>
  Vector standardised(const OfBin& of_bin, const OfConstraint& of_constraint) const {
    Vector result;
    result.reserve(cells() + fit_.layout().constraint_count);
    for (std::size_t bin = 0; bin < cells(); ++bin)
      result.push_back(of_bin(bin) / std::sqrt(variances_[bin]));
    for (const auto& constraint :
         std::span(fit_.layout().constraints).first(fit_.layout().constraint_count)) {
      result.push_back(of_constraint(constraint) / fit_.layout().value_for(group_, constraint.deviation));
    }
    return result;
  }

  const Expectation& fit_;
  const Tally& tally_;
  Vector constraint_shifts_;
  std::int64_t group_;
  std::vector<Vector> shares_;  // [component][bin]
  Vector expected_;
  Vector variances_;
};

/// The span of some directions of the residuals, by Gram-Schmidt. Each comes with the change of the
/// parameters that causes it.
class Subspace {
 public:
  struct Direction {
    Vector residuals;
    Vector change;
  };

  int rank() const { return basis_.size(); }

  Direction without_it(Direction direction) const {
    for (const Direction& unit : basis_) {
      const double along = dot(direction.residuals, unit.residuals);
      for (std::size_t row = 0; row < unit.residuals.size(); ++row)
        direction.residuals[row] -= along * unit.residuals[row];
      for (std::size_t p = 0; p < unit.change.size(); ++p) direction.change[p] -= along * unit.change[p];
    }
    return direction;
  }

  /// Ignores a direction that is nothing new, to the accuracy of a finite difference, or is mere rounding.
  void add(const Direction& direction) {
    Direction rest = without_it(direction);
    const double length = std::sqrt(dot(rest.residuals, rest.residuals));
    if (!(length >
          std::max(10 * kRelativeStep * std::sqrt(dot(direction.residuals, direction.residuals)), 1e-10)))
      return;
    for (double& entry : rest.residuals) entry /= length;
    for (double& entry : rest.change) entry /= length;
    basis_.push_back(std::move(rest));
  }

 private:
  std::vector<Direction> basis_;
};

struct Projection {
  double chi2;
  int ndf;
  int rank;           ///< of what the parameters can absorb
  double absorbed;    ///< of Pearson's sum
  Vector parameters;  ///< that would absorb it, to first order
};

Projection project(const Expectation& fit, const GroupView& events, const Tally& tally) {
  const Residuals residuals(fit, events, tally);
  const Vector no_change(fit.parameters().size());
  Subspace absorbed;
  if (!fit.layout().extended || events.share < 1) absorbed.add({residuals.direction_of_total(), no_change});
  for (int variable = 0; variable < fit.layout().variable_count; ++variable) {
    const model::Layout& layout = fit.layout();
    if (!can_move(fit, variable) ||
        (events.is_minor && layout.kinship(layout.variables[variable].parameter).is_repeated))
      continue;
    const Expectation moved = with_variable_moved(fit, variable, events.group);
    Vector change = no_change;
    for (std::size_t p = 0; p < change.size(); ++p) {
      if (std::isfinite(fit.parameters()[p])) change[p] = moved.parameters()[p] - fit.parameters()[p];
    }
    absorbed.add({residuals.direction_to(moved), change});
  }
  const Vector all = residuals.values();
  auto [rest, parameters] = absorbed.without_it({all, no_change});
  for (std::size_t p = 0; p < parameters.size(); ++p) parameters[p] = fit.parameters()[p] - parameters[p];
  return {dot(rest, rest), static_cast<int>(rest.size()) - absorbed.rank(), absorbed.rank(),
          dot(all, all) - dot(rest, rest), parameters};
}

}  // namespace

GoodnessOfFit goodness_of_fit(const model::Layout& layout, const GroupView& events,
                              std::span<const double> parameters) {
  if (layout.columns > kMostGoodnessColumns || events.size() == 0) return {};
  const Expectation fit(layout, events, parameters);
  const Tally tally = tally_of(fit, events);
  if (tally.observed.empty()) return {};
  // A fit that takes large counts as points is many errors from the best for the bins, too far for one linear
  // step.
  constexpr double kFar = 50;
  constexpr int kMostSteps = 4;
  Projection best = project(fit, events, tally);
  for (int step = 0; step < kMostSteps && best.absorbed > kFar && !layout.is_binned(); ++step) {
    Projection next = project(fit.with(best.parameters), events, tally);
    if (!(next.chi2 + next.absorbed < best.chi2 + best.absorbed) || next.ndf != best.ndf) break;
    best = std::move(next);
  }
  // A fit to the counts leaves less to absorb than a chi-square of its parameters. More means that a few
  // bins, such as a stray count in a tail, have dragged it away from the rest, and that belongs in the
  // verdict.
  constexpr double kImplausible = 1e-3;
  if (layout.is_binned() && layout.weighting == Weighting::kCounts && best.rank > 0 &&
      chi_square_tail(best.absorbed, best.rank) < kImplausible)
    best.chi2 += best.absorbed;
  if (best.ndf < 1 || !std::isfinite(best.chi2)) return {};
  return {best.chi2, static_cast<double>(best.ndf), chi_square_tail(best.chi2, best.ndf)};
}

// Two more degrees of freedom add one term of a Poisson series. Terms are kept as logarithms, since the first
// may underflow where later ones do not.
double chi_square_tail(double chi2, int ndf) {
  const double half = chi2 / 2;
  const bool odd = ndf % 2 == 1;
  double tail = odd ? std::erfc(std::sqrt(half)) : 0;
  double log_term = -half + (odd ? std::log(4 * half / math::kPi) / 2 : 0);
  for (int reached = odd ? 3 : 2; reached <= ndf; reached += 2) {
    tail += std::exp(log_term);
    log_term += std::log(chi2 / reached);
  }
  return std::min(tail, 1.0);
}

}  // namespace bellfit::inference
