#include "model/formulas/tabulate.hpp"

#include <algorithm>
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

/// One axis, as parabolas.
class Line {
 public:
  static constexpr int kSteps = 30;
  using Values = std::array<double, kSteps + 1>;

  /// Its panels must have been found.
  template <int Axis>
  static Line along(HostIntegrator& integrator) {
    const Panels& panels = integrator.panels(Axis);
    Line line(panels.total(Panels::kMass));
    line.centre_ = panels.breaks.centre();
    line.scale_ = panels.breaks.scale();
    integrator.with_sampler<Axis>([&](const auto& sample) {
      const auto values_in = [&](Interval range) {
        const Interval inner = panels.inside(range);
        const NodeValues values = sample(
            [&](int node) { return math::clamp(place_in(range, node), inner.lo, inner.hi); }, lanes::kCount);
        Values f{};
        for (int node = 0; node <= kSteps; ++node) f[node] = panels.relative(values, node);
        return f;
      };
      for (int panel = 0; panel < panels.count(); ++panel) line.add(panels.range(panel), values_in);
    });
    return line;
  }
  explicit Line(double total) : total_(total) {}

  static double place_in(Interval range, int node) {
    return range.lo + (range.hi - range.lo) / kSteps * node;
  }

  /// `values_in(range)` gives the density at those places.
  template <class ValuesIn>
  void add(Interval range, const ValuesIn& values_in, int depth = 0) {
    constexpr int kDeepest = 20;
    constexpr double kErrorOfParabola = 0.04;  // in third differences
    const double step = (range.hi - range.lo) / kSteps;
    Values f = values_in(range);
    for (double& value : f) value = std::fmax(value, 0);
    double error = 0;
    for (int i = 3; i <= kSteps; ++i)
      error += kErrorOfParabola * step * std::abs(f[i] - 3 * (f[i - 1] - f[i - 2]) - f[i - 3]);
    if (error > kTolerance * total_ && depth < kDeepest) {
      add({range.lo, std::midpoint(range.lo, range.hi)}, values_in, depth + 1);
      return add({std::midpoint(range.lo, range.hi), range.hi}, values_in, depth + 1);
    }
    for (int i = 0; i < kSteps; i += 2) {
      cells_.push_back({range.lo + step * i, i + 2 == kSteps ? range.hi : range.lo + step * (i + 2)});
      for (const double part : {f[i], std::max(2 * f[i + 1] - (f[i] + f[i + 2]) / 2, 0.0), f[i + 2]})
        masses_.push_back(part * step);
    }
  }

  CellTable write(TableWriter& tables) const {
    CellTable table = store(cells_, masses_, CellTable::kMostParts, tables);
    table.centre = centre_;
    table.scale = scale_;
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
  double centre_ = 0;
  double scale_ = 0;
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
    const Line line = Line::along<0>(integrator_);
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

CellTable tabulate(HostIntegrator& integrator, const Integral& integral, FormulaInputs& inputs,
                   TableWriter& tables) {
  if (integral.axis_count == 1) return Line::along<0>(integrator).write(tables);
  return integral.is_convolved ? Line::along<1>(integrator).write(tables)
                               : Sheet(integrator, inputs, tables).write();
}

/// The pieces end at the knots. With a kernel each value costs a sum over those, so only some are taken.
CellTable tabulate(const FactorTable& table, const Segments& segments, bool has_kernel, TableWriter& tables) {
  constexpr int kPiecesWithKernel = 64;
  constexpr double kInset = 1e-9;
  const TemplateCurve& curve = table.curve();
  const int knots = curve.at(math::kInfinity).passed;
  std::vector<double> ends{-math::kInfinity, curve.range().hi + table.offset(), math::kInfinity};
  for (int knot = 0; knot + 1 < knots; knot += has_kernel ? 1 + knots / kPiecesWithKernel : 1)
    ends.push_back(curve[knot].place + table.offset());
  std::ranges::sort(ends);
  const auto values_in = [&](Interval range) {
    const double inset = kInset * (range.hi - range.lo);
    Line::Values f{};
    for (int node = 0; node <= Line::kSteps; ++node)
      f[node] =
          table.density(math::clamp(Line::place_in(range, node), range.lo + inset, range.hi - inset), 0)[0];
    return f;
  };
  Line line(table.mass_in_region({}, 0)[0]);
  for (const Interval segment : std::span(segments.of, segments.count)) {
    for (std::size_t i = 1; i < ends.size(); ++i) {
      const Interval piece{std::max(ends[i - 1], segment.lo), std::min(ends[i], segment.hi)};
      if (piece.lo < piece.hi && std::isfinite(piece.hi - piece.lo)) line.add(piece, values_in);
    }
  }
  return line.write(tables);
}

}  // namespace bellfit::model
