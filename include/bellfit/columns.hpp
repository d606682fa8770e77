#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bellfit {

/// An array of doubles for columns that may fill most of the memory. Unlike std::vector it leaves new
/// elements unwritten and resizes with realloc, which moves pages instead of copying them: growing never
/// needs twice the memory, and shrinking gives memory back.
class Column {
 public:
  Column() = default;
  explicit Column(std::span<const double> values) {
    resize(values.size());
    std::copy(values.begin(), values.end(), data_);
  }
  Column(std::initializer_list<double> values) : Column(std::span(values.begin(), values.size())) {}
  Column(const Column& other) : Column(std::span(other.data_, other.size_)) {}
  Column(Column&& other) noexcept { swap(other); }
  Column& operator=(Column other) noexcept {
    swap(other);
    return *this;
  }
  ~Column() { std::free(data_); }

  void resize(std::size_t size) {
    void* moved = std::realloc(data_, std::max<std::size_t>(size, 1) * sizeof(double));
    if (moved == nullptr) throw std::bad_alloc();
    data_ = static_cast<double*>(moved);
    size_ = size;
  }
  void swap(Column& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  double* data() { return data_; }
  const double* data() const { return data_; }
  double& operator[](std::size_t row) { return data_[row]; }
  double operator[](std::size_t row) const { return data_[row]; }
  const double* begin() const { return data_; }
  const double* end() const { return data_ + size_; }

 private:
  double* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Many short texts in one buffer.
class TextColumn {
 public:
  void push_back(std::string_view text) {
    bytes_.append(text);
    ends_.push_back(bytes_.size());
  }
  std::size_t size() const { return ends_.size(); }
  std::string_view operator[](std::size_t row) const {
    const std::size_t begin = row == 0 ? 0 : ends_[row - 1];
    return {bytes_.data() + begin, ends_[row] - begin};
  }

 private:
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

}  // namespace bellfit
