#pragma once

#include <vector>

#include "inference/checks/expectation.hpp"

namespace bellfit::inference {

/// All bins of a group's window in one or two columns, with the empty ones that no row lists. They are in
/// order of the second column, and then of the first.
class Histogram {
 public:
  struct Bin {
    Box box;
    double content = 0;
    double variance = 0;
    bool is_masked = false;  ///< or in a gap of the window
  };

  /// It has no bins if their edges make a lattice of more than some millions of cells.
  Histogram(const Expectation& fit, const GroupView& rows);

  const std::vector<Bin>& bins() const { return bins_; }
  /// Rising, from one end of the window to the other.
  const std::vector<double>& edges(int column) const { return edges_[column]; }
  /// The place among the bins of the one that holds a point.
  std::size_t find(double x, double y) const {
    return bin_of_cell_[cell_along(1, y) * cells(0) + cell_along(0, x)];
  }

 private:
  std::size_t cells(int column) const { return edges_[column].size() - 1; }
  std::size_t cell_along(int column, double place) const;
  std::vector<std::int64_t> rows_of_cells(const GroupView& rows) const;

  std::array<std::vector<double>, 2> edges_;
  std::vector<Bin> bins_;
  std::vector<std::size_t> bin_of_cell_;
};

}  // namespace bellfit::inference
