#pragma once

// Drawing from a model of formulas. A factor with a compiled shape uses that one's sampler. Any other is
// tabulated once, as cells within which the density is a polynomial.

#include "model/draw_between_gaps.hpp"
#include "model/formulas/density_programs.hpp"
#include "model/shapes.hpp"

namespace bellfit::model {

/// A cell's polynomial is a sum of Bernstein's, its "parts". Part k of n is the density of the kth smallest
/// of n uniform numbers.
struct CellTable {
  static constexpr int kMostParts = 3;

  int cell_count = 0;
  int parts = kMostParts;
  Table<Interval> cells{};
  Table<double> masses_below{};  ///< for each part of each cell, with it
  Table<int> guide{};  ///< for each of as many equal shares of the mass as there are parts, its first part
  double centre = 0;   ///< see IntegralAxis
  double scale = 0;
  Table<CellTable> across{};  ///< on the outer axis of two: for each part of each cell, the inner one
};

struct FactorSampler {
  Table<Layout> compiled;  ///< the window in its own columns
  int size = 0;            ///< the number of its parameters
  // One set of these for each of the Sampler's rows, or just one unless it differs from event to event.
  Table<double> parameters;
  Table<CellTable> tables;
};

struct Sampler {
  Table<FactorSampler> factors;  ///< as DensityPrograms::factors
  Table<std::int64_t> rows;      ///< of the pool of errors and covariates, which may be too large to tabulate
  std::int64_t row_count = 1;
  Table<double> shares_below;  ///< for each row and component, with it
};

/// The first of some rising sums that exceeds a share of the last, and does not come before `first`.
BELLFIT_HD inline int entry_at(double share, const double* sums, int count, int first) {
  while (first + 1 < count && sums[first] <= share * sums[count - 1]) ++first;
  return first;
}

/// The smallest of so many uniform numbers, but for `rank` of them.
BELLFIT_INLINE double draw_smallest(int rank, int count, math::Random& random) {
  static_assert(CellTable::kMostParts == 3);
  const double first = random.uniform();
  const double second = count > 1 ? random.uniform() : 1;
  const double third = count > 2 ? random.uniform() : 1;
  // Bounds on the third pick any rank without a branch, which a CPU could not predict.
  const double lower = math::min(first, second);
  const double upper = math::max(first, second);
  const double ends[] = {0, lower, upper, 1};
  return math::clamp(third, ends[rank], ends[rank + 1]);
}

/// Returns the part that it was drawn from.
BELLFIT_INLINE int draw_from_table(const Layout& layout, const CellTable& table, math::Random& random,
                                   double& x) {
  const int count = table.cell_count * table.parts;
  const double share = random.uniform();
  const int entry = entry_at(share, layout[table.masses_below], count,
                             layout[table.guide][math::min(static_cast<int>(share * count), count - 1)]);
  const int cell = entry / table.parts;
  const Interval ends = layout[table.cells][cell];
  x = ends.lo + (ends.hi - ends.lo) * draw_smallest(entry - cell * table.parts, table.parts, random);
  if (table.scale != 0) {
    const double growth = math::fast_exp2(x * math::kLog2E);
    x = table.centre + table.scale * (growth - 1 / growth) / 2;
  }
  return entry;
}

/// `errors` is the event's covariance in all columns, and `x` gets the factor's own. The stream goes in and
/// out as a value, so that the caller's may stay in registers.
BELLFIT_OUTLINED math::Random draw_compiled(const FactorPrograms& factor, const Layout& own,
                                            const double* parameters, const double* errors,
                                            math::Random random, double* x) {
  double own_errors[math::kMaxTriangle];
  for (int a = 0; a < own.columns && factor.has_errors; ++a) {
    for (int b = 0; b <= a; ++b)
      own_errors[math::lower(a, b)] = errors[math::lower(factor.columns[a], factor.columns[b])];
  }
  Shapes::visit(factor.compiled_shape, [&](auto shape) {
    double prepared[math::kMaxTriangle];
    shape.prepare_draw(own, own.bounds, parameters, factor.has_errors ? own_errors : nullptr, prepared);
    draw_between_gaps(shape, own, parameters, factor.has_errors ? own_errors : nullptr, prepared, random, x);
  });
  return random;
}

BELLFIT_INLINE int draw_component(const Layout& layout, std::int64_t row, math::Random& random) {
  const double* const sums = layout[layout[layout.sampler]->shares_below] + row * layout.component_count;
  const double mass = random.uniform() * sums[layout.component_count - 1];
  int component = 0;
  for (int k = 0; k + 1 < layout.component_count; ++k) component += sums[k] <= mass ? 1 : 0;
  return component;
}

/// Draws an event of component k with the errors and covariates of one of the sampler's rows.
BELLFIT_INLINE void draw_from_formulas(const Layout& layout, int k, std::int64_t row, const double* errors,
                                       math::Random& random, double* x) {
  const Sampler& sampler = *layout[layout.sampler];
  for (int f = 0; f < densities_of(layout).factor_count; ++f) {
    const FactorPrograms& factor = layout[densities_of(layout).factors][f];
    if (factor.component != k) continue;
    const FactorSampler& own = layout[sampler.factors][f];
    const std::int64_t own_row = factor.is_per_event ? row : 0;
    double drawn[kMaxColumns];
    if (factor.compiled_shape != kFormulaShape) {
      random = draw_compiled(factor, *layout[own.compiled], layout[own.parameters] + own_row * own.size,
                             errors, random, drawn);
    } else {
      const CellTable& table = layout[own.tables][own_row];
      const int part = draw_from_table(layout, table, random, drawn[factor.column_count - 1]);
      if (factor.column_count > 1) draw_from_table(layout, layout[table.across][part], random, drawn[0]);
    }
    for (int c = 0; c < factor.column_count; ++c) x[factor.columns[c]] = drawn[c];
  }
}

}  // namespace bellfit::model
