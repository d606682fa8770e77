#pragma once

// The binned copy of a group on which the search works. A cell keeps its events' number, centroid and
// covariance, so few cells lose little. Their edges follow the events' quantiles, so that neither a wide
// window nor a far outlier takes resolution from a narrow peak. Where a grid would be too coarse, or would
// mix events with different errors, some of the events stand for all.
//
// Places are in the Survey's scaled units, and weights in events.

#include "math/vector_loops.hpp"
#include "starts/survey.hpp"

namespace bellfit::starts {

/// Hands out the parts of one search's memory. With no memory it only counts.
class Arena {
 public:
  BELLFIT_HD explicit Arena(double* memory = nullptr) : memory_(memory) {}
  BELLFIT_HD double* take(int count) {
    double* part = memory_ == nullptr ? nullptr : memory_ + used_;
    used_ += math::divide_up(count, math::kVectorLength) * math::kVectorLength;
    return part;
  }
  BELLFIT_HD std::int64_t used() const { return used_; }

 private:
  double* memory_;
  std::int64_t used_ = 0;
};

/// A bitonic network, whose comparisons do not depend on the values and so can be shared among threads.
BELLFIT_OUTLINED void sort(ProblemThreads threads, double* values, int count) {
  int padded = 1;
  while (padded < count) padded *= 2;
  for (int block = 2; block <= padded; block *= 2) {
    for (int half = block / 2; half > 0; half /= 2) {
      const int mask = 2 * half == block ? block - 1 : half;
      threads.each(padded / 2, [&](int pair) {
        const int low = pair + (pair & -half);
        const int high = low ^ mask;
        if (high >= count) return;
        const double first = values[low];
        const double second = values[high];
        values[low] = math::min(first, second);
        values[high] = math::max(first, second);
      });
    }
  }
}

/// The number of sorted values that are below `x`.
BELLFIT_INLINE int count_below(const double* sorted, int count, double x) {
  int first = 0;
  for (int left = count + 1; left > 1; left -= left / 2)
    first += static_cast<int>(sorted[first + left / 2 - 1] < x) * (left / 2);
  return first;
}

struct Sketch {
  int columns;
  bool has_errors;
  int pitch;      ///< of the rows, and the most points
  int count = 0;  ///< a multiple of math::kVectorLength; some points may weigh nothing
  double* weight;
  double* places;
  double* blurs;  ///< the covariance within each cell, or else that of the event's errors
  double* edges;  ///< of the cells along each column, from the extent's one end to the other
  double events = 0;
  double events_per_weight = 1;      ///< above 1 if the sketch holds only some of them
  double spacing[kMaxColumns] = {};  ///< the least between different values: no peak can be much narrower
  double bulk[kMaxColumns] = {};     ///< a spread that outliers do not change
  double median[kMaxColumns] = {};
  Interval extent[kMaxColumns];

  BELLFIT_HD Sketch(const Layout& layout, int most_points, Arena& arena)
      : columns(layout.columns),
        has_errors(layout.errors),
        pitch(most_points),
        weight(arena.take(pitch)),
        places(arena.take(pitch * columns)),
        blurs(arena.take(pitch * math::triangle(columns))),
        edges(arena.take(pitch + 2 * math::kVectorLength)) {}

  BELLFIT_INLINE double& x(int c, std::int64_t i) const { return places[std::int64_t{c} * pitch + i]; }
  BELLFIT_INLINE double& blur(int entry, std::int64_t i) const {
    return blurs[std::int64_t{entry} * pitch + i];
  }
};

class Sketcher {
 public:
  /// `scratch` has room for twice the sketch's pitch.
  BELLFIT_HD Sketcher(const Survey& survey, Sketch& sketch, double* scratch)
      : survey_(survey), threads_(survey.frame.threads), sketch_(sketch), sorted_(scratch) {}

  BELLFIT_OUTLINED void draw(int most_in_cell) {
    const bool is_grid = sketch_.columns == 2 && !sketch_.has_errors && survey_.sample.rows > sketch_.pitch;
    const bool is_line = sketch_.columns == 1;
    const int most_cells = is_line ? sketch_.pitch : static_cast<int>(std::sqrt(sketch_.pitch));
    const Sample events =
        survey_.sample.limited_to(is_line && sketch_.has_errors         ? quantiles_among(most_cells)
                                  : (is_line || is_grid) && is_binned() ? kMostBins
                                  : is_line || is_grid                  ? most_in_cell * sketch_.pitch
                                                                        : sketch_.pitch);
    for (int c = 0; c < sketch_.columns; ++c) {
      const int sorted = measure(c, is_line && sketch_.has_errors ? events.count : sample_size(most_cells));
      if (is_line && is_binned()) {
        cut_at_edges(most_cells);
      } else if (is_line || is_grid) {
        cut(c, sorted, most_cells);
      }
    }
    is_line || is_grid ? bin(events) : copy(events);
    double sum[1];
    math::add_up(threads_, sketch_.count, sum, 1,
                 [&](std::int64_t i, double* term) { *term = sketch_.weight[i]; });
    sketch_.events = sum[0];
    sketch_.events_per_weight = events.row_step;
  }

 private:
  /// Bins are all sketched, up to this many, since a sample of them could miss a narrow peak.
  static constexpr int kMostBins = 1 << 22;

  BELLFIT_HD bool is_binned() const { return survey_.frame.layout.is_binned(); }

  /// A quarter of the edges are evenly spaced, for what lies where the events are sparse.
  BELLFIT_HD static int quantiles_among(int cells) { return cells - cells / 4; }
  BELLFIT_HD int sample_size(int cells) const {
    constexpr int kLeast = 64;
    return math::max(2 * cells, kLeast);
  }

  /// Sorts a sample of a column, and returns its size.
  BELLFIT_HD int measure(int c, int most) {
    constexpr double kBulkOfNormal = 2.56;  // from the 10% quantile to the 90% one, in sigmas
    const Sample sample = survey_.sample.limited_to(most);
    threads_.each(sample.count, [&](int i) { sorted_[i] = survey_.scaled(c, sample.x(i, c)); });
    sort(threads_, sorted_, sample.count);
    double spacing = 1;
    threads_.each(sample.count - 1, [&](int i) {
      if (sorted_[i + 1] > sorted_[i]) spacing = math::min(spacing, sorted_[i + 1] - sorted_[i]);
    });
    sketch_.spacing[c] = -threads_.largest(-spacing);
    const double bulk =
        (sorted_[sample.count - 1 - sample.count / 10] - sorted_[sample.count / 10]) / kBulkOfNormal;
    sketch_.median[c] = sorted_[sample.count / 2];
    sketch_.bulk[c] = bulk > 0 ? bulk : 1;
    const Interval extent = survey_.scaled(c, survey_.frame.extent(c));
    sketch_.extent[c] = extent.hi > extent.lo ? extent : Interval{extent.lo - 1, extent.hi + 1};
    return sample.count;
  }

  /// Edges lie half a spacing off the values, so that cells of rounded data hold what their widths say.
  BELLFIT_HD void cut(int c, int sorted, int most_cells) {
    const int quantiles = math::min(quantiles_among(most_cells), sorted) - 1;
    cells_[c] = sketch_.columns == 1 ? math::min(padded(quantiles + 1 + sorted / 4), most_cells) : most_cells;
    double* edges = edges_of(c);
    const Interval extent = sketch_.extent[c];
    const double spacing = sketch_.spacing[c];
    threads_.each(cells_[c] + 1, [&](int i) {
      const double even = extent.lo + (extent.hi - extent.lo) * (i - quantiles) / (cells_[c] - quantiles);
      const double value = i < quantiles ? sorted_[std::int64_t{i + 1} * sorted / (quantiles + 1) - 1]
                                         : sorted_[0] + std::floor((even - sorted_[0]) / spacing) * spacing;
      edges[i] =
          i == quantiles || i == cells_[c] ? even : math::clamp(value + spacing / 2, extent.lo, extent.hi);
    });
    sort(threads_, edges, cells_[c] + 1);
  }
  /// A cell is a run of whole bins, however uneven they are.
  BELLFIT_HD void cut_at_edges(int most_cells) {
    const Sample bins = survey_.sample.limited_to(most_cells - 1);
    cells_[0] = math::min(padded(bins.count + 1), most_cells);
    double* edges = edges_of(0);
    threads_.each(cells_[0] + 1, [&](int i) {
      edges[i] = i < bins.count    ? survey_.scaled(0, bins.side(i, 0).lo)
                 : i == bins.count ? sketch_.extent[0].lo
                                   : sketch_.extent[0].hi;
    });
    sort(threads_, edges, cells_[0] + 1);
  }
  BELLFIT_HD double* edges_of(int c) const { return sketch_.edges + (c == 0 ? 0 : cells_[0] + 1); }
  BELLFIT_HD static int padded(int count) {
    return static_cast<int>(math::divide_up(count, math::kVectorLength)) * math::kVectorLength;
  }

  BELLFIT_HD double error_covariance(const Sample& events, int i, int a, int b) const {
    // The variance that a missing value gets. It makes a peak about as high as a background there.
    constexpr double kOfMissing = 4;
    if (is_binned() && a == b)  // Its events are spread over it.
      return math::square((events.side(i, a).hi - events.side(i, a).lo) * survey_.inverse_spread[a]) / 12;
    if (!sketch_.has_errors) return 0;
    const double entry = events.covariance[math::lower(a, b)][events.row(i)];
    return entry >= model::kMissingVariance ? kOfMissing
                                            : entry * survey_.inverse_spread[a] * survey_.inverse_spread[b];
  }

  BELLFIT_HD void copy(const Sample& events) {
    sketch_.count = padded(events.count);
    const double unit = survey_.frame.event_weight();
    threads_.each(sketch_.count, [&](int point) {
      const int i = math::min(point, events.count - 1);
      sketch_.weight[point] = point == i ? events.weight(i) / unit : 0;
      for (int a = 0; a < sketch_.columns; ++a) {
        sketch_.x(a, point) = survey_.scaled(a, events.x(i, a));
        for (int b = 0; b <= a; ++b)
          sketch_.blur(math::lower(a, b), point) = error_covariance(events, i, a, b);
      }
    });
  }

  BELLFIT_HD void bin(const Sample& events) { sketch_.columns == 1 ? bin_in<1>(events) : bin_in<2>(events); }

  /// Moments are taken from a cell's lower corner and with the weights' sizes, whose sum `sorted_` keeps.
  template <int D>
  BELLFIT_HD void bin_in(const Sample& events) {
    const Sketch sketch = sketch_;
    const int across = cells_[0];
    const int cells = D == 1 ? across : across * cells_[1];
    sketch_.count = padded(cells);
    double* sizes = sorted_;
    threads_.each(sketch_.count, [&](int cell) {
      sizes[cell] = sketch.weight[cell] = 0;
      for (int c = 0; c < D; ++c) sketch.x(c, cell) = 0;
      for (int entry = 0; entry < math::triangle(D); ++entry) sketch.blur(entry, cell) = 0;
    });
    double offset[D];
    const auto cell_of = [&](int i) {
      int cell = 0;
      for (int c = D - 1; c >= 0; --c) {
        const double place = survey_.scaled(c, events.x(i, c));
        const int step = count_below(edges_of(c) + 1, cells_[c] - 1, place);
        offset[c] = place - edges_of(c)[step];
        cell = cell * across + step;
      }
      return cell;
    };
    threads_.scatter(events.count, cell_of, [&](int i, int cell) {
      // All is read before anything is written, so that a GPU waits for its memory only once.
      const double size = std::abs(events.signed_weight(i));
      const double weight = sketch.weight[cell] + events.signed_weight(i);
      const double total_size = sizes[cell] + size;
      double first[D], second[math::triangle(D)];
      for (int a = 0; a < D; ++a) {
        first[a] = sketch.x(a, cell) + size * offset[a];
        for (int b = 0; b <= a; ++b)
          second[math::lower(a, b)] = sketch.blur(math::lower(a, b), cell) +
                                      size * (offset[a] * offset[b] + error_covariance(events, i, a, b));
      }
      sketch.weight[cell] = weight;
      sizes[cell] = total_size;
      for (int c = 0; c < D; ++c) sketch.x(c, cell) = first[c];
      for (int entry = 0; entry < math::triangle(D); ++entry) sketch.blur(entry, cell) = second[entry];
    });
    threads_.each(sketch_.count,
                  [&](int cell) { finish_cell(cell, math::min(cell, cells - 1), sizes[cell]); });
  }

  BELLFIT_HD void finish_cell(int point, int cell, double size) const {
    const double inverse = size > 0 ? 1 / size : 0;
    sketch_.weight[point] = math::max(sketch_.weight[point], 0.0) / survey_.frame.event_weight();
    for (int a = 0; a < sketch_.columns; ++a) {
      sketch_.x(a, point) *= inverse;
      for (int b = 0; b <= a; ++b) {
        double& blur = sketch_.blur(math::lower(a, b), point);
        blur = blur * inverse - sketch_.x(a, point) * sketch_.x(b, point);
        if (a == b) blur = math::max(blur, 0.0);
      }
    }
    for (int c = 0; c < sketch_.columns; ++c) {
      const double* lower = edges_of(c) + (c == 0 ? cell % cells_[0] : cell / cells_[0]);
      sketch_.x(c, point) += size > 0 ? lower[0] : (lower[0] + lower[1]) / 2;
    }
  }

  const Survey& survey_;
  ProblemThreads threads_;
  Sketch& sketch_;
  double* sorted_;
  int cells_[2] = {};
};

}  // namespace bellfit::starts
