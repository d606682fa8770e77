#include "model/formulas/tabulate.hpp"

#include <array>
#include <numeric>

namespace bellfit::model {
namespace {

constexpr double kTolerance = 2e-6;  // of the whole mass, for each stretch that is not halved

CellTable store(const std::vector<Interval>& cells, std::vector<double> masses, int parts,
                TableWriter& tables) {
  std::partial_sum(masses.begin(), masses.end(), masses.begin());
  const int count = static_cast<int>(masses.size());
  std::vector<int> guide(count);
  for (int i = 1; i < count; ++i)
    guide[i] = entry_at(static_cast<double>(i) / count, masses.data(), count, guide[i - 1]);
  return {.cell_count = static_cast<int>(cells.size()),
          .parts = parts,
          .cells = tables.add(cells),
          .masses_below = tables.add(masses),
          .guide = tables.add(guide)};
}

/// The inner axis, as parabolas. Its panels must have been found.
class Line {
 public:
  explicit Line(HostIntegrator& integrator)
      : panels_(integrator.panels(0)), total_(panels_.total(Panels::kMass)) {
    integrator.with_sampler<0>([&](const auto& sample) {
      for (int panel = 0; panel < panels_.count(); ++panel) add(panels_.range(panel), sample, 0);
    });
  }

  CellTable write(TableWriter& tables) const {
    CellTable table = store(cells_, masses_, CellTable::kMostParts, tables);
    table.centre = panels_.breaks.centre();
    table.scale = panels_.breaks.scale();
    return table;
  }
  /// Of the distribution: its mean and its variance.
  std::array<double, 2> moments() const {
    const auto average = [&](const auto& function) {
      double sum = 0;
      for (std::size_t i = 0; i < masses_.size(); ++i) {
        const Interval cell = cells_[i / CellTable::kMostParts];
        const double way = static_cast<double>(i % CellTable::kMostParts + 1) / (CellTable::kMostParts + 1);
        sum += masses_[i] * function(std::lerp(cell.lo, cell.hi, way),
                                     math::square(cell.hi - cell.lo) * way * (1 - way) / 5);
      }
      return total_ > 0 ? sum / std::reduce(masses_.begin(), masses_.end()) : 0;
    };
    const double mean = average([](double place, double /*variance*/) { return place; });
    return {mean,
            average([&](double place, double variance) { return math::square(place - mean) + variance; })};
  }

 private:
  static constexpr int kSteps = 30;

  template <class Sample>
  void add(Interval range, const Sample& sample, int depth) {
    constexpr int kDeepest = 20;
    constexpr double kErrorOfParabola = 0.04;  // in third differences
    const double step = (range.hi - range.lo) / kSteps;
    const Interval inner = panels_.inside(range);
    const NodeValues values = sample(
        [&](int node) { return math::clamp(range.lo + step * node, inner.lo, inner.hi); }, lanes::kCount);
    std::array<double, kSteps + 1> f{};
    for (int node = 0; node <= kSteps; ++node) f[node] = std::fmax(panels_.relative(values, node), 0);
    double error = 0;
    for (int i = 3; i <= kSteps; ++i)
      error += kErrorOfParabola * step * std::abs(f[i] - 3 * (f[i - 1] - f[i - 2]) - f[i - 3]);
    if (error > kTolerance * total_ && depth < kDeepest) {
      add({range.lo, std::midpoint(range.lo, range.hi)}, sample, depth + 1);
      return add({std::midpoint(range.lo, range.hi), range.hi}, sample, depth + 1);
    }
    for (int i = 0; i < kSteps; i += 2) {
      cells_.push_back({range.lo + step * i, i + 2 == kSteps ? range.hi : range.lo + step * (i + 2)});
      for (const double part : {f[i], std::max(2 * f[i + 1] - (f[i] + f[i + 2]) / 2, 0.0), f[i + 2]})
        masses_.push_back(part * step);
    }
  }

  const Panels& panels_;
  double total_;
  std::vector<Interval> cells_;
  std::vector<double> masses_;
};

/// The outer axis of two. Between two slices across it, the density is taken to be linear.
class Sheet {
 public:
  Sheet(HostIntegrator& integrator, FormulaInputs& inputs, TableWriter& tables)
      : integrator_(integrator), panels_(integrator.panels(1)), inputs_(inputs), tables_(tables) {
    for (int panel = 0; panel < panels_.count(); ++panel) {
      const Interval range = panels_.inside(panels_.range(panel));
      add(slice_at(range.lo), slice_at(range.hi), 0);
    }
  }

  CellTable write() const {
    CellTable table = store(cells_, masses_, 2, tables_);
    table.across = tables_.add(across_);
    return table;
  }

 private:
  struct Slice {
    double place, mass, mean, variance;
    CellTable table;

    double moment_about(double centre) const { return mass * (variance + math::square(mean - centre)); }
  };

  Slice slice_at(double place) const {
    inputs_.outer[input::kPlace] = place;
    if (!integrator_.adapt<0>()) return {place, 0, 0, 0, {}};
    const Panels& inner = integrator_.panels(0);
    const Line line(integrator_);
    const auto [mean, variance] = line.moments();
    return {place, inner.total(Panels::kMass) * Panels::relative(inner.level(), panels_.level()), mean,
            variance, line.write(tables_)};
  }

  /// The second moment shows a ridge that runs aslant, whose mass may be the same in every slice.
  void add(const Slice& lo, const Slice& hi, int depth) {
    constexpr int kShallowest = 3;
    constexpr int kDeepest = 13;
    const Slice middle = slice_at(std::midpoint(lo.place, hi.place));
    double error = std::abs((lo.mass + hi.mass) / 2 - middle.mass);
    if (middle.mass > 0)
      error +=
          std::abs((lo.moment_about(middle.mean) + hi.moment_about(middle.mean)) / (2 * middle.variance) -
                   middle.mass);
    const bool is_good = error * (hi.place - lo.place) <= kTolerance * panels_.total(Panels::kMass);
    for (const auto& [from, to] : {std::pair(&lo, &middle), std::pair(&middle, &hi)})
      depth < kShallowest || (!is_good && depth < kDeepest) ? add(*from, *to, depth + 1) : keep(*from, *to);
  }
  void keep(const Slice& lo, const Slice& hi) {
    cells_.push_back({lo.place, hi.place});
    for (const Slice* end : {&lo, &hi}) {
      masses_.push_back(end->mass * (hi.place - lo.place));
      across_.push_back(end->table);
    }
  }

  HostIntegrator& integrator_;
  const Panels& panels_;
  FormulaInputs& inputs_;
  TableWriter& tables_;
  std::vector<Interval> cells_;
  std::vector<double> masses_;
  std::vector<CellTable> across_;
};

}  // namespace

CellTable tabulate(HostIntegrator& integrator, int axis_count, FormulaInputs& inputs, TableWriter& tables) {
  return axis_count == 1 ? Line(integrator).write(tables) : Sheet(integrator, inputs, tables).write();
}

}  // namespace bellfit::model
