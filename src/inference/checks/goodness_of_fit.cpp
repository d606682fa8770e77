// Pearson's sum has no fixed distribution after an unbinned fit: it lies between those of bins - 1 - k and
// bins - 1 degrees of freedom. So the part of the residuals that a small change of the k free parameters
// would absorb is taken out first (Dzhaparidze and Nikulin). What is left is a chi-square of bins - 1 - k.

#include "inference/checks/goodness_of_fit.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "inference/checks/small_moves.hpp"
#include "inference/checks/tally.hpp"

namespace bellfit::inference {
namespace {

using Vector = std::vector<double>;

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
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
