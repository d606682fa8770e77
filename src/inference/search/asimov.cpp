#include "inference/search/asimov.hpp"

#include "inference/checks/expectation.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/search/hypothesis.hpp"

namespace bellfit::inference {
namespace {

const model::Layout& layout_of(const Refitter& refitter, const Stop& stop, std::int64_t sample) {
  return *refitter.model().kinds[stop.background->samples.kinds[sample]].layout;
}

FitPoint with_strength(const SearchPlan& plan, const Stop& stop, double strength) {
  FitPoint point = stop.without;
  plan.data.free->set(point, stop.background->samples, plan.signal.strength(), strength);
  return point;
}

/// Adds one sample's histogram to a set.
class HistogramWriter {
 public:
  /// The point has a strength of 1.
  HistogramWriter(const SearchPlan& plan, const Stop& stop, std::int64_t sample, const GroupView& rows,
                  const FitPoint& point, AsimovSet& set)
      : signal_(plan.signal),
        kind_(stop.background->samples.kinds[sample]),
        layout_(layout_of(*plan.data.free, stop, sample)),
        expectation_(layout_, rows, std::span(point).subspan(sample * layout_.parameter_count)),
        set_(set) {}

  void fill_bins(const GroupView& bins) {
    for (std::size_t row = 0; row < bins.size(); ++row)
      set_.rows.add_row(bins, row, bins.is_masked(row) ? 0 : tally(shares_in(box_of(bins, row))));
  }
  /// `fineness` is by how much the cells are narrower than a limit needs.
  void fill_cells(double fineness) {
    fineness_ = fineness;
    const Interval window = expectation_.window().front();
    for (const Interval segment : std::span(layout_.segments[0].of, layout_.segments[0].count)) {
      const Interval side{std::max(segment.lo, window.lo), std::min(segment.hi, window.hi)};
      if (side.lo < side.hi) divide(side, shares_in({side}), 0);
    }
  }

 private:
  using Shares = std::array<double, model::kMaxComponents>;

  Shares shares_in(const Box& box) const {
    Shares shares{};
    for (int k = 0; k < layout_.component_count; ++k) shares[k] = expectation_.share_in(box, k);
    return shares;
  }

  /// Adds a bin to the sensitivity, and returns its background.
  double tally(const Shares& shares) {
    constexpr double kNegligible = 1e-9;  // of the signal, where there is no background
    double signal = 0;
    double background = 0;
    double whole = 0;
    for (int k = 0; k < layout_.component_count; ++k) {
      (signal_.has(kind_, k) ? signal : background) += shares[k] * expectation_.events_of(k);
      whole += signal_.has(kind_, k) ? expectation_.events_of(k) : 0;
    }
    background = std::max(background, 0.0);
    set_.sensitivity.events += signal;
    if (signal > kNegligible * whole) set_.sensitivity.information += signal * signal / background;
    return background;
  }

  /// Halves a cell, and goes on with its halves if it holds much of some component, or if that is lopsided in
  /// it. A cell loses information by its share times the square of that tilt. In all, a Gaussian's limit is
  /// then 0.03% too high.
  void divide(Interval side, const Shares& shares, int depth) {
    constexpr double kMostShare = 1.0 / 12;
    constexpr double kMostLoss = 4e-4;
    constexpr int kMostHalvings = 40;
    constexpr double kSafeRest = 0.01;  // of a share, which a subtraction still gives well
    const double middle = (side.lo + side.hi) / 2;
    if (depth == kMostHalvings || !(side.lo < middle && middle < side.hi)) return add_cell(side, shares);
    const Shares lower = shares_in({Interval{side.lo, middle}});
    Shares upper{};
    bool is_coarse = false;
    for (int k = 0; k < layout_.component_count; ++k) {
      upper[k] = shares[k] - lower[k];
      if (upper[k] < kSafeRest * shares[k]) upper[k] = expectation_.share_in({Interval{middle, side.hi}}, k);
      is_coarse |=
          shares[k] > kMostShare / fineness_ ||
          math::square(fineness_ * (upper[k] - lower[k])) * fineness_ > kMostLoss * std::abs(shares[k]);
    }
    is_coarse ? divide({side.lo, middle}, lower, depth + 1) : add_cell({side.lo, middle}, lower);
    is_coarse ? divide({middle, side.hi}, upper, depth + 1) : add_cell({middle, side.hi}, upper);
  }
  void add_cell(Interval side, const Shares& shares) { set_.rows.add_bin({&side, 1}, tally(shares)); }

  const Signal& signal_;
  int kind_;
  const model::Layout& layout_;
  Expectation expectation_;
  AsimovSet& set_;
  double fineness_ = 1;
};

AsimovSet histogram(const SearchPlan& plan, const Stop& stop, const EventCopy& rows, bool keeps_bins,
                    double fineness) {
  AsimovSet set{EventCopy(layout_of(*plan.asimov, stop, 0))};
  const FitPoint point = with_strength(plan, stop, 1);
  for (const std::int64_t sample : stop.background->samples.rows_of(0)) {
    HistogramWriter writer(plan, stop, sample, rows.group(sample), point, set);
    keeps_bins ? writer.fill_bins(rows.group(sample)) : writer.fill_cells(fineness);
    set.rows.end_group();
  }
  return set;
}

struct Yields {
  double signal = 0;
  double background = 0;
};

Yields yields_of(const SearchPlan& plan, const Stop& stop, const FitPoint& point, std::int64_t sample) {
  const model::Layout& layout = layout_of(*plan.data.free, stop, sample);
  Yields yields;
  for (int k = 0; k < layout.component_count; ++k) {
    (plan.signal.has(stop.background->samples.kinds[sample], k) ? yields.signal : yields.background) +=
        point[sample * layout.parameter_count + layout.components[k].amplitude()];
  }
  return yields;
}

/// Scales each event's two memberships by one factor, so that they add up to the two yields. That takes the
/// scatter of the numbers drawn from each out of the set. Each round leaves only the overlap's share of what
/// was amiss.
void calibrate(std::span<Yields> events, Yields goal) {
  constexpr int kRounds = 8;
  for (int round = 0; round < kRounds; ++round) {
    Yields sum;
    for (const Yields& event : events) sum = {sum.signal + event.signal, sum.background + event.background};
    const Yields ratio{sum.signal > 0 ? goal.signal / sum.signal : 0,
                       sum.background > 0 ? goal.background / sum.background : 0};
    for (Yields& event : events) {
      const double factor = (ratio.signal * event.signal + ratio.background * event.background) /
                            (event.signal + event.background);
      event = {factor * event.signal, factor * event.background};
    }
  }
}

/// [component][event] for the one sample's events, which are the back end's group of that number.
Matrix memberships_of(engine::Backend& backend, const model::Model& model, std::span<const double> values,
                      std::int64_t sample, std::int64_t events) {
  engine::Sets sets{.sources = {}, .sets = {0, 1}, .groups = {sample, 1}};
  for (const int p : model.free_parameters()) sets.sources.emplace_back().column = &values[p];
  Matrix memberships(model.layout->component_count, events);
  backend.memberships(model.layout, sets, memberships.data());
  return memberships;
}

}  // namespace

AsimovSet asimov_histogram(const SearchPlan& plan, const Stop& stop, const EventCopy& rows) {
  return histogram(plan, stop, rows, plan.layout().is_binned(), 1);
}

AsimovSet fine_histogram(const SearchPlan& plan, const Stop& stop, const EventCopy& rows) {
  constexpr double kFineness = 4;
  return histogram(plan, stop, rows, /*keeps_bins=*/false, kFineness);
}

/// The events are drawn with as much signal as background, so that enough lie under the peak. Each then
/// weighs the probability that it is background.
AsimovSet draw_asimov_set(engine::Backend& backend, const SearchPlan& plan, const Stop& stop,
                          const EventCopy& rows) {
  constexpr std::int64_t kLeastOfSample = 1 << 11;
  const JointBatch& samples = stop.background->samples;
  const FitPoint unit = with_strength(plan, stop, 1);
  Yields total;
  for (const std::int64_t sample : samples.rows_of(0)) {
    total.signal += yields_of(plan, stop, unit, sample).signal;
    total.background += yields_of(plan, stop, unit, sample).background;
  }
  AsimovSet set{EventCopy(plan.layout()), {.events = total.signal}};
  const double strength = total.signal > 0 ? std::max(total.background, 1.0) / total.signal : 0;
  const Hypothesis boosted(*plan.drawn.free, samples, rows, with_strength(plan, stop, strength));
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> starts{0};
  for (const std::int64_t sample : samples.rows_of(0)) {
    const Yields own = yields_of(plan, stop, boosted.point(), sample);
    sizes.push_back(own.signal + own.background > 0
                        ? std::max(kDrawnAsimovEvents / samples.row_count(), kLeastOfSample)
                        : 0);
    starts.push_back(starts.back() + sizes.back());
  }
  boosted.draw_events(backend, plan.options.search.seed, sizes);
  const auto drawn = Refitter::standing_for(plan.drawn.free, samples.groups);
  const DownloadedEvents events(backend, layout_of(*drawn, stop, 0), starts);
  for (const std::int64_t sample : samples.rows_of(0)) {
    const int kind = samples.kinds[sample];
    const Matrix memberships = memberships_of(
        backend, drawn->model().kinds[kind],
        std::span(boosted.point()).subspan(sample * drawn->parameter_count()), sample, sizes[sample]);
    std::vector<Yields> parts(sizes[sample]);
    for (int k = 0; k < memberships.columns(); ++k) {
      for (std::size_t event = 0; event < parts.size(); ++event)
        (plan.signal.has(kind, k) ? parts[event].signal : parts[event].background) += memberships[k][event];
    }
    calibrate(parts, yields_of(plan, stop, boosted.point(), sample));
    const GroupView view = events.group(sample);
    for (std::size_t event = 0; event < parts.size(); ++event) {
      set.rows.add_row(view, event, parts[event].background);
      set.sensitivity.information += math::square(parts[event].signal / strength) / parts[event].background;
    }
    set.rows.end_group();
  }
  return set;
}

}  // namespace bellfit::inference
