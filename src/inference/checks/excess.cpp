// The window is cut into a grid, and every run of cells, or square of them, is compared with its Poisson
// mean. The chance of the best is multiplied by the number of those that were tried, which overstates the
// look-elsewhere effect a little, since they overlap.

#include "inference/checks/excess.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/checks/rounded_values.hpp"

namespace bellfit::inference {
namespace {

constexpr double kWorthANote = 5;  // sigmas
constexpr double kLeastEvents = 3;

/// The cuts across one column: half at the events' quantiles, and half evenly spaced for where they are
/// sparse.
class Cuts {
 public:
  /// One cell.
  Cuts() = default;
  Cuts(const Expectation& fit, const GroupView& events, int column, int half) {
    constexpr std::size_t kSamplesPerCut = 4;
    const std::span<const double> values = events.values[column];
    std::vector<double> sample(std::min(values.size(), kSamplesPerCut * half));
    const double step = static_cast<double>(values.size()) / static_cast<double>(sample.size());
    for (std::int64_t i = 0; i < std::ssize(sample); ++i) sample[i] = values[math::thinned_row(i, step)];
    std::ranges::sort(sample);
    const std::vector<double> rounded = rounded_values(values, fit.layout().weighting);
    const Interval extent = fit.extent()[column];
    for (int i = 1; i < half; ++i) {
      const std::size_t rank = i * sample.size() / half;
      cuts_.push_back(
          between_values(std::midpoint(sample[rank - (rank > 0 ? 1 : 0)], sample[rank]), rounded));
      cuts_.push_back(
          between_values(std::lerp(extent.lo, extent.hi, static_cast<double>(i) / half), rounded));
    }
    std::ranges::sort(cuts_);
    cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
    if (rounded.size() > 1) spacing_ = rounded[rounded.size() / 2] - rounded[rounded.size() / 2 - 1];
  }

  int cells() const { return static_cast<int>(cuts_.size()) + 1; }
  int cell_of(double value) const { return static_cast<int>(cuts_up_to(cuts_, value)); }
  Interval range(int first, int end) const {
    return {first > 0 ? cuts_[first - 1] : -math::kInfinity,
            end < cells() ? cuts_[end - 1] : math::kInfinity};
  }
  /// Of rounded values, or 0.
  double spacing() const { return spacing_; }

 private:
  std::vector<double> cuts_;
  double spacing_ = 0;
};

struct Content {
  double seen = 0;
  double squares = 0;  ///< of the weights
  double expected = 0;

  Content operator+(const Content& other) const {
    return {seen + other.seen, squares + other.squares, expected + other.expected};
  }
  Content operator-(const Content& other) const {
    return {seen - other.seen, squares - other.squares, expected - other.expected};
  }
};

class Cells {
 public:
  Cells(const Expectation& fit, const GroupView& events, double scale_of_expected)
      : across_(fit, events, 0, half_of_cells(events)),
        up_(events.values.size() > 1 ? Cuts(fit, events, 1, half_of_cells(events)) : Cuts()),
        below_(std::size_t{1} * (across_.cells() + 1) * (up_.cells() + 1)) {
    for (std::size_t event = 0; event < events.size(); ++event) {
      Content& cell =
          at(across_.cell_of(events.values.front()[event]) + 1, up_.cell_of(events.values.back()[event]) + 1);
      cell.seen += events.weight(event);
      cell.squares += math::square(events.weight(event));
    }
    for (int j = 1; j <= up_.cells(); ++j) {
      for (int i = 1; i <= across_.cells(); ++i) {
        at(i, j).expected = scale_of_expected * fit.events_in(box_of(i - 1, j - 1, 1, 1));
        at(i, j) = at(i, j) + at(i - 1, j) + at(i, j - 1) - at(i - 1, j - 1);
      }
    }
  }

  const Cuts& axis(int column) const { return column == 0 ? across_ : up_; }
  const Content& whole() const { return below_.back(); }

  /// Calls `function(Content, Box)` for each region.
  template <class Function>
  void each_region(const Function& function) {
    for (int size = 1; 2 * size <= std::max(across_.cells(), up_.cells()); size += 1 + size / 3) {
      const int width = std::min(size, across_.cells());
      const int height = std::min(size, up_.cells());
      for (int j = 0; j + height <= up_.cells(); j += 1 + size / 4) {
        for (int i = 0; i + width <= across_.cells(); i += 1 + size / 4) {
          function(at(i + width, j + height) - at(i, j + height) - at(i + width, j) + at(i, j),
                   box_of(i, j, width, height));
        }
      }
    }
  }

 private:
  static int half_of_cells(const GroupView& events) {
    const auto count = static_cast<double>(events.size());
    return static_cast<int>(events.values.size() == 1 ? std::clamp(count / 3, 2.0, 1024.0)
                                                      : std::clamp(std::sqrt(count), 2.0, 24.0));
  }
  Box box_of(int i, int j, int width, int height) const {
    return {across_.range(i, i + width), up_.range(j, j + height)};
  }
  Content& at(int i, int j) { return below_[std::size_t{1} * j * (across_.cells() + 1) + i]; }

  Cuts across_, up_;
  std::vector<Content> below_;  ///< in all the cells below and left of a corner
};

/// A fit takes rounded values as points, which widens a peak by spacing^2 / 12 in variance, and lowers its
/// top.
double allowance_for_rounding(const Expectation& fit, const Cells& cells) {
  double allowance = 1;
  for (int k = 0; k < fit.layout().component_count; ++k) {
    for (int c = 0; c < fit.layout().columns && fit.events_of(k) != 0; ++c)
      if (fit.is_peak(k, c))
        allowance = std::max(
            allowance,
            1 + fit.layout().columns * math::square(cells.axis(c).spacing() / fit.observed_width(k, c)) / 12);
  }
  return allowance;
}

/// Far out, a normal tail is exp(-z^2 / 2) / z, up to a constant.
double after_trials(double gain, double trials) {
  const double local = std::sqrt(2 * gain);
  const double rest = gain - std::log(trials);
  return rest > 1 ? std::sqrt(2 * (rest + std::log(local / std::sqrt(2 * rest)))) : 0;
}

void centre_on_events(Excess& excess, const GroupView& events) {
  Box around;
  around.fill({math::kInfinity, -math::kInfinity});
  double weight = 0;
  for (std::size_t event = 0; event < events.size(); ++event) {
    const auto holds = [&](std::size_t c) {
      return events.values[c][event] >= excess.box[c].lo && events.values[c][event] < excess.box[c].hi;
    };
    if (!holds(0) || !holds(events.values.size() - 1) || !(events.weight(event) > 0)) continue;
    weight += events.weight(event);
    for (std::size_t c = 0; c < events.values.size(); ++c) {
      const double value = events.values[c][event];
      excess.centre[c] += (value - excess.centre[c]) * events.weight(event) / weight;
      around[c] = {std::min(around[c].lo, value), std::max(around[c].hi, value)};
    }
  }
  excess.box = around;
}

}  // namespace

std::optional<Excess> find_excess(const model::Layout& layout, const GroupView& events,
                                  std::span<const double> parameters, double rows_per_event) {
  const Expectation fit(layout, events, parameters);
  Cells cells(fit, events, layout.extended ? 1 / rows_per_event : 1);
  const double allowance = allowance_for_rounding(fit, cells);
  const bool is_weighted = layout.weighting == Weighting::kWeights;
  const double least_expected = 1e-12 * cells.whole().expected;  // The differences of sums round at this.
  Excess best;
  double best_gain = 0;
  double trials = 0;
  cells.each_region([&](const Content& content, const Box& box) {
    ++trials;
    const double expected = std::max(allowance * content.expected, least_expected);
    if (!(content.seen > expected)) return;
    // A sum of weights is about a Poisson count of events that each weigh this much.
    const double unit =
        is_weighted ? std::max(content.squares / content.seen, cells.whole().squares / cells.whole().seen)
                    : 1;
    const double gain = (content.seen * std::log(content.seen / expected) - content.seen + expected) / unit;
    if (gain <= best_gain || content.seen < kLeastEvents * unit) return;
    best_gain = gain;
    best = {.box = box,
            .seen = content.seen * rows_per_event,
            .expected = std::max(content.expected, 0.0) * rows_per_event};
  });
  best.significance = after_trials(best_gain, trials);
  if (!(best.significance >= kWorthANote)) return std::nullopt;
  centre_on_events(best, events);
  return best;
}

}  // namespace bellfit::inference
