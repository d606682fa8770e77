#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/selection.hpp"

namespace bellfit::table {

/// The bins of --binned: equal parts of the window, less those in its gaps. The last column varies fastest.
class BinGrid {
 public:
  /// Throws InputError if the window is open, or a gap cuts through a bin.
  BinGrid(std::span<const std::int64_t> counts, std::span<const std::string> names,
          std::span<const Interval> window, std::span<const Gap> excluded);

  std::int64_t size() const { return size_; }
  Interval side(std::int64_t bin, std::size_t column) const;
  /// Of an event in the window and outside its gaps. One on an edge goes to the bin above, if there is one.
  std::int64_t bin_of(std::span<const Column> values, std::int64_t event) const;
  /// Gives `bins` so many groups of these bins, with contents and variances of 0.
  void lay_out(std::int64_t groups, Events& bins) const;

 private:
  struct Axis {
    Interval window;
    std::vector<Interval> sides{};
    std::vector<std::int64_t>
        place_of_part{};  ///< among the sides; for a part in a gap, that of the last below
    std::int64_t stride = 1;
  };
  static Axis axis_of(std::int64_t count, const std::string& name, Interval window,
                      std::span<const Interval> gaps);

  std::vector<Axis> axes_;
  std::int64_t size_ = 1;
};

/// Replaces each group's events by their histogram. The rows of `map` then point to their bins.
void put_into_bins(Events& events, const BinGrid& grid, int threads, RowMap* map);

}  // namespace bellfit::table
