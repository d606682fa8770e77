#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "bellfit/results.hpp"
#include "device/huge_pages.hpp"
#include "math/portable.hpp"

namespace bellfit::inference {

/// Columns of equal length in one array, as the back ends write them. They start unwritten.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::int64_t columns, std::int64_t rows) : columns_(columns), rows_(rows) {
    device::resize_with_huge_pages(cells_, columns * rows);
  }
  static Matrix unknown(std::int64_t columns, std::int64_t rows) {
    Matrix matrix(columns, rows);
    std::fill_n(matrix.data(), columns * rows, math::kNaN);
    return matrix;
  }

  std::int64_t columns() const { return columns_; }
  std::int64_t rows() const { return rows_; }
  std::span<double> all() { return {data(), static_cast<std::size_t>(columns() * rows())}; }
  double* data() { return cells_.data(); }
  std::span<double> operator[](std::int64_t column) { return {data() + column * rows_, size()}; }
  std::span<const double> operator[](std::int64_t column) const {
    return {cells_.data() + column * rows_, size()};
  }

  void append_views(std::vector<ColumnView>& views) const {
    for (std::int64_t column = 0; column < columns_; ++column) views.push_back({(*this)[column]});
  }

 private:
  std::size_t size() const { return static_cast<std::size_t>(rows_); }

  std::int64_t columns_ = 0;
  std::int64_t rows_ = 0;
  Column cells_;
};

}  // namespace bellfit::inference
