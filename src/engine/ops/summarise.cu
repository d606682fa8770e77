// thrust::reduce gives each group's centred moments ahead of time: on the whole GPU for a huge group, and
// otherwise as thrust::seq inside a for_each over slices.

#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>

#include "engine/ops/context.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using math::Moments;
using model::Summary;

constexpr std::int64_t kHugeGroup = kIsGpu ? 1 << 20 : std::numeric_limits<std::int64_t>::max();
constexpr Slicing kSlicing{kIsGpu ? 256 : 4096, 4096};

template <int D>
struct Table {
  const double* columns[D];
  const double* weights;
  double* summaries;
  bool are_images = false;  ///< see Columns

  BELLFIT_INLINE Table for_group_at(std::int64_t start) const {
    Table own = *this;
    for (int c = 0; c < D && are_images; ++c) own.columns[c] -= start;
    return own;
  }
};

/// The moments of a few events, `Step` apart. A step of 32 lets a warp read neighbours.
template <int D, int Step>
struct Strip {
  static constexpr int kLength = D <= 4 ? 8 : 4;
  Table<D> table;
  std::int64_t begin;
  std::int64_t end;
  std::int64_t sheared_group = -1;

  BELLFIT_HD std::int64_t count() const { return math::divide_up(end - begin, kLength * Step) * Step; }

  BELLFIT_INLINE Moments<D> operator()(std::int64_t strip) const {
    if constexpr (D > 3) {
      return outlined(strip);
    } else {
      return moments(strip);
    }
  }
  BELLFIT_OUTLINED Moments<D> outlined(std::int64_t strip) const { return moments(strip); }

  BELLFIT_INLINE Moments<D> moments(std::int64_t strip) const {
    const std::int64_t first = begin + strip / Step * (kLength * Step) + strip % Step;
    double x[kLength][D];
    double w[kLength];
    BELLFIT_UNROLL
    for (int i = 0; i < kLength; ++i) {
      const std::int64_t event = math::min(first + i * Step, end - 1);
      w[i] = first + i * Step >= end ? 0 : table.weights == nullptr ? 1 : table.weights[event];
      BELLFIT_UNROLL
      for (int c = 0; c < D; ++c) x[i][c] = table.columns[c][event];
    }
    if (D > 1 && Step == 1 && sheared_group >= 0) unshear(x);
    return Moments<D>::of(x, w);
  }

  BELLFIT_INLINE void unshear(double (&x)[kLength][D]) const {
    const Summary summary(table.summaries, sheared_group, D);
    for (int i = 0; i < kLength; ++i) {
      for (int c = 0; c < D; ++c) {
        x[i][c] -= summary.origin(c);
        for (int k = 0; k < c; ++k) x[i][c] -= summary.shear(c, k) * x[i][k];
      }
    }
  }
};

template <int D>
struct Merge {
  BELLFIT_INLINE Moments<D> operator()(const Moments<D>& a, const Moments<D>& b) const {
    if constexpr (D > 3) {
      return outlined(a, b);
    } else {
      return a + b;
    }
  }
  /// A reduction merges in a dozen places, and many columns make long code.
  BELLFIT_OUTLINED static Moments<D> outlined(const Moments<D>& a, const Moments<D>& b) { return a + b; }
};

template <class Policy, int D, int Step>
BELLFIT_INLINE Moments<D> reduce_strips(const Policy& policy, const Strip<D, Step>& strips) {
  using Index = thrust::counting_iterator<std::int64_t>;
  const thrust::transform_iterator<Strip<D, Step>, Index, Moments<D>, Moments<D>> first(Index(0), strips);
  return thrust::reduce(policy, first, first + strips.count(), Moments<D>{}, Merge<D>{});
}

BELLFIT_HD bool has_shear(Summary summary, int columns) {
  for (int row = 1; row < columns; ++row) {
    for (int column = 0; column < row; ++column) {
      if (summary.shear(row, column) != 0) return true;
    }
  }
  return false;
}

/// Where a column is nearly a combination of the others, sets the shear to L of the covariance's L D L^T.
BELLFIT_OUTLINED bool choose_shear(Summary summary, int columns) {
  if (!(summary.weight() > summary.absolute_weight() / 2)) return false;
  double factor[math::kMaxTriangle] = {};
  bool is_needed = false;
  for (int row = 0; row < columns; ++row) {
    for (int column = 0; column <= row; ++column) {
      double rest = summary.sheared_covariance(row, column);
      for (int k = 0; k < column; ++k) {
        rest -= factor[math::lower(row, k)] * factor[math::lower(k, k)] * factor[math::lower(column, k)];
      }
      const double pivot = column == row ? rest : factor[math::lower(column, column)];
      const double variance = summary.sheared_covariance(column, column);
      is_needed |= column == row && variance > 0 && std::abs(pivot) < 1e-3 * variance;
      factor[math::lower(row, column)] = column == row                              ? pivot
                                         : variance > 0 && pivot > 1e-13 * variance ? rest / pivot
                                                                                    : 0;
    }
  }
  for (int row = 1; row < columns && is_needed; ++row) {
    for (int column = 0; column < row; ++column)
      summary.shear(row, column) = factor[math::lower(row, column)];
  }
  return is_needed;
}

template <int D>
struct Reduction {
  Table<D> table;
  Items items;
  Moments<D>* partials;
  std::int64_t* needs_shear;  ///< null if only the extremes and means matter
  bool is_second = false;

  BELLFIT_DEVICE bool skips(std::int64_t group) const {
    return is_second ? !has_shear(Summary(table.summaries, group, D), D) : items.rows(group) >= kHugeGroup;
  }
  BELLFIT_DEVICE void store(std::int64_t group, Moments<D> moments) const {
    const Summary summary(table.summaries, group, D);
    if (is_second) {
      moments.move_origin({});
      summary.store_sums(moments);
    } else {
      summary.store(moments);
      if (D > 1 && needs_shear != nullptr && choose_shear(summary, D)) raise_flag(needs_shear);
    }
  }
};

template <int D>
struct ReduceSlice : Reduction<D> {
  BELLFIT_DEVICE void operator()(std::int64_t index) const {
    const Item item = this->items[index];
    if (!item.exists() || this->skips(item.group)) return;
    const Strip<D, 1> strips{this->table.for_group_at(this->items.group_starts[item.group]), item.begin,
                             item.end, this->is_second ? item.group : -1};
    this->partials[index] = reduce_strips(thrust::seq, strips);
  }
};

template <int D>
struct MergeSlices : Reduction<D> {
  BELLFIT_DEVICE void operator()(std::int64_t problem) const {
    const Items& items = this->items;
    const std::int64_t group = items.problems.group(problem);
    const bool is_whole = !this->is_second && items.rows(group) >= kHugeGroup;
    if (!is_whole && this->skips(group)) return;
    Moments<D> sum;
    const std::int64_t slices = is_whole ? 1 : items.slicing.slices(items.rows(group));
    for (std::int64_t slice = 0; slice < slices; ++slice)
      sum = Merge<D>{}(sum, this->partials[items.index(problem, slice)]);
    this->store(group, sum);
  }
};

template <int D>
void reduce_huge_groups(Context& context, const Reduction<D>& reduction) {
  const Items& items = reduction.items;
  for (std::int64_t problem = 0; problem < items.problems.count; ++problem) {
    const std::int64_t group = items.problems.first_group + problem;
    if (context.events.rows(group) < kHugeGroup) continue;
    const Strip<D, 32> strips{reduction.table.for_group_at(context.events.start(group)),
                              context.events.start(group), context.events.start(group + 1)};
    const Moments<D> moments = reduce_strips(context.stream.launch(strips.count(), 1).policy(), strips);
    const std::int64_t item =
        items.firsts == nullptr ? problem : download(context.stream, items.firsts + problem);
    context.stream.copy(&moments, 1, reduction.partials + item);
  }
}

template <int D>
void summarise_table(Context& context, const Table<D>& table, bool may_shear) {
  Planner& planner = context.planner;
  const std::int64_t batch =
      math::max<std::int64_t>(kWorkingBytes / sizeof(Moments<D>) / planner.typical_slices(kSlicing), 1);
  for (std::int64_t first = 0; first < context.events.group_count(); first += batch) {
    const Items items = planner.plan(
        {math::min(batch, context.events.group_count() - first), nullptr, nullptr, first}, kSlicing);
    void* partials = planner.reserve(items, sizeof(Moments<D>) / sizeof(double)).memory;
    Reduction<D> reduction{table, items, static_cast<Moments<D>*>(partials),
                           may_shear ? context.fresh_counters(1) : nullptr};
    if constexpr (kIsGpu) {
      if (context.events.most_rows() >= kHugeGroup) reduce_huge_groups(context, reduction);
    }
    do {
      context.stream.for_each_long(items.count, planner.typical_length(kSlicing) * D * 2,
                                   ReduceSlice<D>{reduction});
      context.stream.for_each_long(items.problems.count, 50, MergeSlices<D>{reduction});
      reduction.is_second =
          !reduction.is_second && D > 1 && may_shear && download(context.stream, reduction.needs_shear) != 0;
    } while (reduction.is_second);
  }
}

/// The lower quartile of a sample of the variances that are not 0, which no number of rough events can spoil.
struct FindTypicalError {
  Groups groups;
  Columns<double> events;
  int columns;

  BELLFIT_DEVICE void operator()(std::int64_t index) const {
    constexpr int kSample = 24;
    const std::int64_t group = index / columns;
    const int c = static_cast<int>(index % columns);
    const int count = static_cast<int>(math::min<std::int64_t>(groups.rows(group), kSample));
    const double* variances = events.covariance[math::lower(c, c)] + groups.starts[group];
    double sorted[kSample];
    int kept = 0;
    for (int i = 0; i < count; ++i) {
      const double step = static_cast<double>(groups.rows(group)) / count;
      const std::int64_t end = i + 1 < count ? math::thinned_row(i + 1, step) : groups.rows(group);
      std::int64_t row = math::thinned_row(i, step);
      while (row + 1 < end && variances[row] >= model::kMissingVariance) ++row;
      const double variance = variances[row];
      if (!(variance > 0 && variance < model::kMissingVariance)) continue;
      int place = kept++;
      for (; place > 0 && sorted[place - 1] > variance; --place) sorted[place] = sorted[place - 1];
      sorted[place] = variance;
    }
    const model::Summary summary(groups.error_summaries, group, columns);
    if (kept > 0 || summary.hi(c) >= model::kMissingVariance)
      summary.origin(c) = kept > 0 ? sorted[kept / 4] : 0;
  }
};

/// The extremes of bins are their outermost edges, empty ones' too, and their squared weights are their
/// variances.
struct SummariseBins {
  Groups groups;
  Columns<double> bins;
  int columns;

  BELLFIT_DEVICE void operator()(std::int64_t group) const {
    const std::int64_t start = groups.starts[group];
    const std::int64_t end = groups.starts[group + 1];
    if (start == end) return;
    const Summary summary(groups.summaries, group, columns);
    for (int c = 0; c < columns; ++c) {
      Interval extent = bins.bin(c, start, start);
      // An image's last pixel is in the corner opposite to its first.
      for (std::int64_t row = bins.are_images ? end - 1 : start; row < end; ++row)
        extent = {math::min(extent.lo, bins.bin(c, row, start).lo),
                  math::max(extent.hi, bins.bin(c, row, start).hi)};
      summary.lo(c) = extent.lo;
      summary.hi(c) = extent.hi;
    }
    double variance = 0;
    for (std::int64_t row = start; row < end; ++row)
      variance += math::max(bins.covariates[model::bins::variance(columns)][row], 0.0);
    summary.squared_weight() = variance;
  }
};

}  // namespace

void summarise(Context& context) {
  const Columns<double>& events = context.events.columns();
  const Groups groups = context.events.groups();
  with_columns(context.events.form().columns, [&](auto columns) {
    constexpr int kColumns = decltype(columns)::value;
    Table<kColumns> values{{}, events.weights, groups.summaries, events.are_images};
    Table<kColumns> variances{{}, events.weights, groups.error_summaries};
    for (int c = 0; c < kColumns; ++c) {
      values.columns[c] = events.values[c];
      variances.columns[c] = events.covariance[math::lower(c, c)];
    }
    summarise_table(context, values, true);
    if (context.events.form().errors) summarise_table(context, variances, false);
  });
  const int columns = context.events.form().columns;
  if (context.events.form().errors)
    context.stream.for_each_long(context.events.group_count() * columns, 200,
                                 FindTypicalError{groups, events, columns});
  if (context.events.form().bins)
    context.stream.for_each_long(context.events.group_count(), 3 * context.events.mean_rows() + 1,
                                 SummariseBins{groups, events, columns});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
