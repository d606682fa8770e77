#pragma once

// Where an intrinsic width is 0, its correlations have no effect and the fit cannot turn them. Yet with other
// correlations the width might grow, so such a fit may have stopped on a saddle.
//
// G, the gradient of log L by the covariance S, settles that. One more pass finds it, with the vanished
// widths lifted just off 0. There are two ways up, for n events and in units of each column's total width:
//
// - the vanished columns follow the others, x_a = sum_b G_ab x_b / n, which gains about trace(G S G) / n;
// - they spread by 2 g / n along an eigenvector of their own block of G, which gains g^2 / n if its
//   eigenvalue g is positive.

#include "covariance/correlations.hpp"
#include "optimise/step.hpp"

namespace bellfit::covariance {

/// As a share of the measurement errors.
inline constexpr double kVanishedWidth = 1e-4;

/// The columns, as bits, in which a component has a free width of next to 0 that a correlation could help.
BELLFIT_HD inline unsigned vanished_columns(const Problem& problem, int k) {
  const Structure& structure = problem.structure;
  if (structure.components[k].shape != model::kGaussShape ||
      problem.point()[structure.components[k].amplitude()] <= 0)
    return 0;
  bool is_correlated = false;
  for (int pair = 0; pair < Correlations::count(structure); ++pair)
    is_correlated |= problem.point()[Correlations::first(structure, k) + pair] != 0;
  unsigned columns = 0;
  for (int c = 0; c < structure.columns; ++c) {
    const int p = Correlations::width(problem.structure, k, c);
    if (structure.parameters[p].variable != kNone && !problem.is_led(p) &&
        problem.point()[p] < kVanishedWidth * problem.frame.typical_error(c))
      columns |= 1U << c;
  }
  // Beside a width that is left, a fixed correlation gives a slope, which the fit has already followed.
  const bool have_all_vanished = columns + 1 == 1U << structure.columns;
  return Correlations::are_free(structure, k) || (is_correlated && have_all_vanished) ? columns : 0;
}

/// A better covariance for one component, from the probe's gradient. The evaluation's Hessian lends the
/// memory.
class Revival {
 public:
  BELLFIT_HD Revival(const Problem& problem, int k)
      : problem_(problem),
        index_{problem.structure.columns},
        first_(problem.structure.components[k].first),
        vanished_(vanished_columns(problem, k)),
        events_(math::max(problem.component_events()[k], problem.unit)),
        slopes_{problem.evaluation().hessian.entries, index_.columns},
        covariance_{slopes_.entries + math::square(index_.columns), index_.columns} {}

  /// Returns the expected gain, and if that is worth having, puts the new values among the targets.
  BELLFIT_OUTLINED double plan() const {
    if (vanished_ == 0) return 0;
    read_probe();
    const double gain = follow_others() + spread_out();
    if (!(gain > optimise::kEdmGoal * problem_.unit)) return 0;
    // Some variance of their own keeps the correlations off their boundary.
    constexpr double kSpentOfGain = 0.1;
    double cost = gain;
    for (int c = 0; c < index_.columns; ++c)
      cost += has_vanished(c) ? std::abs(slopes_(c, c)) * covariance_(c, c) : 0;
    const auto width = [&](int c) {
      return std::sqrt(covariance_(c, c) * (has_vanished(c) ? 1 + kSpentOfGain * gain / cost : 1));
    };
    for (int a = 0; a < index_.columns; ++a) {
      for (int b = 0; b < index_.columns && has_vanished(a); ++b) {
        if (width(a) * width(b) > 0)
          aim(index_.entry(a, b), a == b ? width(a) * unit(a) : covariance_(a, b) / width(a) / width(b));
      }
    }
    return gain;
  }

 private:
  BELLFIT_HD bool has_vanished(int c) const { return (vanished_ >> c & 1U) != 0; }
  BELLFIT_HD double sigma(int c) const { return problem_.trial()[first_ + index_.entry(c, c)]; }
  BELLFIT_HD double unit(int c) const {
    return std::sqrt(math::square(sigma(c)) + math::square(problem_.frame.typical_error(c)));
  }

  BELLFIT_HD void aim(int parameter, double value) const {
    const int j = problem_.structure.parameters[first_ + parameter].variable;
    if (j != kNone && !problem_.is_led(first_ + parameter))
      problem_.target()[j] = problem_.within_limits(j, value);
  }

  /// Undoes the chain rule: the slope by rho_ab is 2 G_ab sigma_a sigma_b, and that by sigma_a is
  /// 2 sum_b G_ab rho_ab sigma_b.
  BELLFIT_HD void read_probe() const {
    const Vector gradient = problem_.evaluation().gradient + first_;
    for (int a = 0; a < index_.columns; ++a) {
      double own = sigma(a) * gradient[index_.entry(a, a)];
      for (int b = 0; b < index_.columns; ++b)
        own -= a == b ? 0 : problem_.trial()[first_ + index_.entry(a, b)] * gradient[index_.entry(a, b)];
      for (int b = 0; b < index_.columns; ++b) {
        const double widths = sigma(a) * sigma(b) / (unit(a) * unit(b));
        const double rho = a == b ? 1 : problem_.trial()[first_ + index_.entry(a, b)];
        slopes_(a, b) = widths > 0 ? (a == b ? own : gradient[index_.entry(a, b)]) / (2 * widths) : 0;
        covariance_(a, b) = has_vanished(a) || has_vanished(b) ? 0 : rho * widths;
      }
    }
  }

  BELLFIT_HD double follow_others() const {
    const auto followed = [&](int a, int b) {
      double sum = 0;
      for (int c = 0; c < index_.columns; ++c) sum += has_vanished(c) ? 0 : slopes_(a, c) * covariance_(c, b);
      return sum / events_;
    };
    for (int a = 0; a < index_.columns; ++a) {
      for (int b = 0; b < index_.columns && has_vanished(a); ++b) {
        if (!has_vanished(b)) covariance_(a, b) = covariance_(b, a) = followed(a, b);
      }
    }
    double gain = 0;
    for (int a = 0; a < index_.columns; ++a) {
      for (int b = 0; b < index_.columns && has_vanished(a); ++b) {
        if (has_vanished(b)) covariance_(a, b) = followed(a, b);
      }
      if (has_vanished(a)) gain += events_ * covariance_(a, a);
    }
    return gain;
  }

  BELLFIT_HD double spread_out() const {
    double direction[kMaxColumns];
    const double slope = steepest_direction(direction);
    if (!(slope > 0)) return 0;
    for (int a = 0; a < index_.columns; ++a) {
      for (int b = 0; b < index_.columns; ++b)
        covariance_(a, b) += 2 * slope / events_ * direction[a] * direction[b];
    }
    return slope * slope / events_;
  }

  /// The largest eigenvalue of the vanished columns' block, by power iteration after a shift that makes all
  /// of them positive.
  BELLFIT_HD double steepest_direction(double* direction) const {
    const auto block = [&](int a, int b) { return has_vanished(a) && has_vanished(b) ? slopes_(a, b) : 0; };
    double squares = 0;
    for (int a = 0; a < index_.columns; ++a) {
      direction[a] = has_vanished(a) ? 1.0 / (a + 1) : 0;
      for (int b = 0; b < index_.columns; ++b) squares += math::square(block(a, b));
    }
    constexpr double kAboveNorm = 1.1;  // The norm bounds the eigenvalues' sizes.
    constexpr int kRounds = 60;
    const double shift = kAboveNorm * std::sqrt(squares);
    double length = 0;
    for (int round = 0; round < kRounds; ++round) {
      double next[kMaxColumns];
      squares = 0;
      for (int a = 0; a < index_.columns; ++a) {
        next[a] = shift * direction[a];
        for (int b = 0; b < index_.columns; ++b) next[a] += block(a, b) * direction[b];
        squares += math::square(next[a]);
      }
      length = std::sqrt(squares);
      for (int a = 0; a < index_.columns; ++a) direction[a] = next[a] / length;
    }
    return length - shift;
  }

  const Problem& problem_;
  model::GaussIndex index_;
  int first_;  ///< parameter
  unsigned vanished_;
  double events_;
  Matrix slopes_;
  Matrix covariance_;
};

/// Asks for the probe, if the fit has stopped with vanished widths.
BELLFIT_OUTLINED void probe_vanished_widths(const Problem& problem) {
  constexpr int kMostRevivals = 3;
  Progress& progress = problem.progress;
  if (progress.revivals >= kMostRevivals || !std::isfinite(progress.log_likelihood)) return;
  problem.copy_parameters(problem.point(), problem.trial());
  for (int k = 0; k < problem.structure.component_count; ++k) {
    const unsigned vanished = vanished_columns(problem, k);
    progress.is_probing |= vanished != 0;
    problem.frame.threads.each(problem.structure.columns, [&](int c) {
      if ((vanished >> c & 1U) != 0)
        problem.trial()[Correlations::width(problem.structure, k, c)] =
            kVanishedWidth * problem.frame.typical_error(c);
    });
  }
  if (progress.is_probing) problem.apply_formulas();
  progress.running = progress.is_probing;
}

/// Starts again uphill of the saddle, or else leaves the fit as it had stopped.
template <class Manifold>
BELLFIT_OUTLINED void revive_widths(const Problem& problem, double log_likelihood) {
  // The usual barrier could outweigh the gain, and lead back.
  constexpr double kBarrierPerGain = 0.01;
  constexpr double kLeastBarrier = 1e-7;
  Progress& progress = problem.progress;
  progress.running = progress.is_probing = false;
  if (!std::isfinite(log_likelihood)) return;
  problem.each_variable([&](int j) { problem.target()[j] = problem.value(j); });
  double gain = 0;
  for (int k = 0; k < problem.structure.component_count; ++k)
    gain += problem.frame.threads.ask_once([&] { return Revival(problem, k).plan(); });
  if (gain == 0) return;
  problem.each_variable([&](int j) { problem.try_value(j, problem.target()[j]); });
  const Progress before = progress;
  progress = {.fixed = before.fixed, .iterations = before.iterations, .revivals = before.revivals + 1};
  optimise::begin<Manifold>(problem);
  progress.barrier =
      math::min(progress.barrier, math::max(kBarrierPerGain * gain / problem.unit, kLeastBarrier));
}

}  // namespace bellfit::covariance
