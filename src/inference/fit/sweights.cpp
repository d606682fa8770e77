#include "inference/fit/sweights.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "inference/run/downloaded_events.hpp"

namespace bellfit::inference {
namespace {

using Square = std::vector<std::vector<double>>;

/// By Gauss and Jordan. A positive definite matrix needs no pivots; for any other the result is NaN.
Square inverse_of(Square matrix) {
  constexpr double kLeastPivot = 1e-12;  // of its diagonal entry; below it, two shapes are the same
  const std::size_t size = matrix.size();
  const Square given = matrix;
  for (std::size_t k = 0; k < size; ++k) {
    const double pivot = matrix[k][k] > kLeastPivot * std::abs(given[k][k]) ? matrix[k][k] : math::kNaN;
    matrix[k][k] = 1;
    for (double& entry : matrix[k]) entry /= pivot;
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : std::exchange(matrix[i][k], 0);
      for (std::size_t j = 0; j < size && i != k; ++j) matrix[i][j] -= factor * matrix[k][j];
    }
  }
  return matrix;
}

/// One fit's events among those of a chunk.
struct Sample {
  engine::Range events;
  std::span<const double> weights;  ///< or none
  bool are_bins;                    ///< whose weights count events, each of which is a row of the table

  double weight(std::int64_t i) const { return weights.empty() ? 1 : weights[i]; }
};

/// A term without events has weights of 0. `yields` are NaN where the memberships must give them.
void weigh(const Sample& sample, const Matrix& memberships, std::vector<double> yields, Matrix& sweights) {
  const auto own = [&](auto& matrix, std::int64_t term) {
    return matrix[term].subspan(sample.events.first, sample.events.count);
  };
  std::vector<std::span<const double>> shares;
  std::vector<std::int64_t> terms;
  for (std::int64_t term = 0; term < memberships.columns(); ++term) {
    std::ranges::fill(own(sweights, term), 0);
    if (std::ranges::none_of(own(memberships, term), [](double share) { return std::abs(share) > 0; }))
      continue;
    terms.push_back(term);
    shares.push_back(own(memberships, term));
  }
  Square products(terms.size(), std::vector<double>(terms.size()));
  for (std::size_t k = 0; k < terms.size(); ++k) {
    for (std::size_t j = 0; j < terms.size(); ++j) {
      for (std::int64_t i = 0; i < sample.events.count; ++i)
        products[k][j] += sample.weight(i) != 0 ? sample.weight(i) * shares[k][i] * shares[j][i] : 0;
    }
    if (std::isnan(yields[terms[k]]))
      yields[terms[k]] = std::accumulate(products[k].begin(), products[k].end(), 0.0);
  }
  const Square inverse = inverse_of(products);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const std::span<double> weights = own(sweights, terms[k]);
    for (std::int64_t i = 0; i < sample.events.count; ++i) {
      for (std::size_t j = 0; j < terms.size(); ++j) weights[i] += inverse[k][j] * shares[j][i];
      weights[i] *= yields[terms[k]] * (sample.are_bins ? 1 : sample.weight(i));
    }
  }
}

/// Half the mean square step of the weights along a column, over their variance. It is near 1 if they do not
/// depend on the column, and near 0 if nothing else decides them.
double roughness(std::span<const double> column, std::span<const double> weights) {
  std::vector<std::size_t> order(column.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t event) { return column[event]; });
  const double mean =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  double steps = 0;
  double scatter = 0;
  for (std::size_t i = 1; i < order.size(); ++i) {
    steps += math::square(weights[order[i]] - weights[order[i - 1]]) / 2;
    scatter += math::square(weights[order[i]] - mean);
  }
  return steps / scatter;
}

}  // namespace

void check_sweights(const Session& session) {
  const model::Layout& layout = *session.model().layout;
  if (layout.term_count < 2)
    throw InputError(
        "--sweights tells components apart, but the model has one; add the background, as in --model "
        "sig:gauss+bkg:exp");
  if (layout.is_binned() ? !session.has_binned_plain_events() : layout.weighting == Weighting::kCounts)
    throw InputError(
        "sWeights belong to single events, but these rows are counts or bins; fit the events themselves, "
        "with no --counts, and no --weights beside --binned");
  session.observer().note(
      fmt::format("the sWeights serve for columns that, within each component, do not depend on {}",
                  fmt::join(session.column_names(), ", ")));
}

Matrix sweights_of(engine::Backend& backend, const Fitter& fitter, const FitJob& job, const Fits& fits,
                   const Matrix& memberships) {
  const model::Layout& layout = *fitter.largest().layout;
  std::optional<DownloadedEvents> events;
  if (layout.weighting != Weighting::kNone) events.emplace(backend, layout, job.starts);
  Matrix sweights = Matrix::unknown(memberships.columns(), memberships.rows());
  device::parallel_for(fits.size(), job.threads, [&](std::int64_t row) {
    if (!is_maximum(fits.status(row))) return;
    std::vector<double> yields(layout.term_count, math::kNaN);
    for (int term = 0; term < layout.term_count && layout.extended; ++term)
      yields[term] = fits.columns[engine::FitColumns::kValues + layout.terms[term]][row];
    weigh({{job.starts[row] - job.starts.front(), job.starts[row + 1] - job.starts[row]},
           events ? events->group(row).weights : std::span<const double>(),
           layout.is_binned()},
          memberships, yields, sweights);
  });
  return sweights;
}

/// sWeights are a smooth function of the column that made them. So are many efficiencies, but those are never
/// negative. It looks at the first group.
void look_for_reused_sweights(engine::Backend& backend, const Session& session) {
  constexpr std::int64_t kMostEvents = 1 << 16;
  constexpr std::int64_t kLeastEvents = 20;
  constexpr double kSmooth = 0.05;
  const model::Layout& layout = *session.model().layout;
  if (layout.weighting != Weighting::kWeights || layout.is_binned() ||
      session.starts_of({0, 1}).back() < kLeastEvents)
    return;
  const DownloadedEvents sample(backend, layout, {0, session.starts_of({0, 1}).back()}, kMostEvents);
  const GroupView events = sample.group(0);
  if (!session.weights_name().starts_with("sw_") && std::ranges::min(events.weights) >= 0) return;
  for (int c = 0; c < layout.columns; ++c) {
    if (!(roughness(events.values[c], events.weights) < kSmooth)) continue;
    session.observer().note(fmt::format(
        "the weights are a function of {0}, as sWeights from a fit in {0} are. Those do not take the "
        "background out of "
        "{0} itself, so this fit is wrong; use them for another column, or fit {0} without --weights",
        session.column_names()[c]));
  }
}

}  // namespace bellfit::inference
