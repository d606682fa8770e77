#include "inference/checks/tally.hpp"

#include <algorithm>
#include <numeric>

#include "inference/checks/equal_bins.hpp"
#include "inference/checks/histogram.hpp"

namespace bellfit::inference {
namespace {

constexpr double kLeastEventsPerBin = 5;
constexpr double kLeastWeightedEventsPerBin = 20;  // since the bin's variance is an estimate too
constexpr double kMostBins = 400;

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
  const double effective = weighted ? total * total /
                                          std::inner_product(events.weights.begin(), events.weights.end(),
                                                             events.weights.begin(), 0.0)
                                    : total;
  const auto bins_for = [&](double count, double least) {
    const double best = std::max(2 * layout.columns * std::pow(count, 0.4), least);
    return std::min({count / (weighted ? kLeastWeightedEventsPerBin : kLeastEventsPerBin), best, kMostBins});
  };
  const double plain = bins_for(effective, 2.0 * (layout.variable_count + 1));
  const bool has_deficit =
      std::ranges::any_of(std::span(layout.components, layout.component_count),
                          [&](const model::Component& own) { return fit.parameters()[own.amplitude()] < 0; });
  std::vector<double> parameters(fit.parameters().begin(), fit.parameters().end());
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

Tally tally_events(const GroupView& events, const EqualBins& bins) {
  const std::size_t cells = bins.boxes().size();
  Tally tally{bins.boxes(), std::vector<std::size_t>(cells), std::vector<double>(cells),
              std::vector<double>(cells)};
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
  tally.observed = tally.squares = std::vector<double>(cells);
  for (std::size_t box = 0; box < used.size() && cells > 0; ++box) {
    const std::size_t cell = tally.cell_of_box[box] = std::min(tally.cell_of_box[box], cells - 1);
    tally.observed[cell] += used[box]->content;
    tally.squares[cell] += used[box]->variance;
  }
  return tally;
}

}  // namespace

Tally tally_of(const Expectation& fit, const GroupView& events) {
  if (fit.layout().is_binned()) return tally_bins(fit, events);
  const auto [measure, wanted] = wanted_bins(fit, events);
  return wanted >= 2 ? tally_events(events, EqualBins(measure, events, static_cast<int>(wanted))) : Tally();
}

}  // namespace bellfit::inference
