#pragma once

// Arrays on their way in, through DLPack, and on their way out.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <omp.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bellfit/device.hpp"
#include "bellfit/errors.hpp"
#include "bellfit/images.hpp"
#include "bellfit/results.hpp"

namespace bellfit::python {

template <class T>
using ArrayOf = nanobind::ndarray<T, nanobind::ndim<1>, nanobind::c_contig>;
using Array = ArrayOf<const double>;

/// Turns arrays into spans, and sees that all are in the same place.
class Viewer {
 public:
  template <class T>
  std::span<T> operator()(const ArrayOf<T>& array) {
    const Device place = place_of(array.device_type(), array.device_id());
    if (location_.value_or(place) != place) {
      throw InputError("some arrays are on " + location_->name() + " and some on " + place.name() +
                       "; move them to one device");
    }
    location_ = place;
    return {array.data(), array.size()};
  }
  std::vector<std::span<const double>> operator()(const std::vector<Array>& arrays) {
    std::vector<std::span<const double>> spans;
    spans.reserve(arrays.size());
    for (const Array& array : arrays) spans.push_back((*this)(array));
    return spans;
  }
  Device location() const { return location_.value_or(Device::cpu()); }

  static Device place_of(int kind, int index) {
    namespace kinds = nanobind::device;
    if (kind == kinds::cpu::value || kind == kinds::cuda_host::value) return Device::cpu();
    if (kind == kinds::cuda::value || kind == kinds::cuda_managed::value) return Device::cuda(index);
    throw InputError("an array is neither in host memory nor on a CUDA device; move it to one of them");
  }

 private:
  std::optional<Device> location_;
};

using Stack = nanobind::ndarray<nanobind::ro, nanobind::ndim<3>, nanobind::c_contig>;

template <std::size_t Kind = 0>
Pixels pixels_of(const Stack& stack) {
  if constexpr (Kind == std::variant_size_v<Pixels>) {
    throw InputError("the images must hold whole numbers, or floats of 32 or 64 bits");
  } else {
    using Pixel = typename std::variant_alternative_t<Kind, Pixels>::value_type;
    if (stack.dtype() != nanobind::dtype<Pixel>()) return pixels_of<Kind + 1>(stack);
    return std::span(static_cast<const Pixel*>(stack.data()), stack.size());
  }
}

/// Hands the memory of a vector or a Column to NumPy.
template <class Values>
auto give(Values& values) {
  auto owned = std::make_unique<Values>(std::move(values));
  const nanobind::capsule owner(owned.get(), [](void* gone) noexcept { delete static_cast<Values*>(gone); });
  Values& kept = *owned.release();
  return nanobind::ndarray<nanobind::numpy, std::remove_pointer_t<decltype(kept.data())>>(
      kept.data(), {kept.size()}, owner);
}

/// Gathers a result without the GIL, and then hands its memory to NumPy.
class Table final : public Sink {
 public:
  /// `threads` is 0 for all.
  explicit Table(std::size_t expected_rows = 0, int threads = 1)
      : expected_rows_(expected_rows), threads_(threads > 0 ? threads : omp_get_max_threads()) {}

  void start(const std::vector<std::string>& names) override {
    for (const std::string& name : names) columns_.emplace_back().name = name;
  }

  void write(std::int64_t rows, std::span<const ColumnView> views) override {
    constexpr std::int64_t kFewestForThreads = 1 << 15;
    const std::size_t first = std::exchange(rows_, rows_ + rows);
    for (std::size_t c = 0; c < views.size(); ++c) {
      Gathered& column = columns_[c];
      if (views[c].texts != nullptr) {
        column.index.reserve(expected_rows_);
        column.add_texts(*views[c].texts, views[c].index);
      } else if (column.numbers.size() < rows_) {
        column.numbers.resize(std::max({rows_, expected_rows_, 2 * first}));
      }
    }
    // A GPU makes results faster than one thread can touch new memory.
#pragma omp parallel for schedule(dynamic) num_threads(threads_) if (rows >= kFewestForThreads)
    for (std::size_t c = 0; c < views.size(); ++c) {
      if (views[c].texts == nullptr)
        std::copy_n(views[c].numbers.data(), rows, columns_[c].numbers.data() + first);
    }
  }

  /// For each column, (name, numbers, None) or (name, places in the texts, texts).
  nanobind::list take() {
    nanobind::list columns;
    for (Gathered& column : columns_) {
      if (!column.texts) {
        column.numbers.resize(rows_);
        columns.append(nanobind::make_tuple(column.name, give(column.numbers), nanobind::none()));
        continue;
      }
      nanobind::list texts;
      for (std::size_t i = 0; i < column.texts->size(); ++i) texts.append((*column.texts)[i]);
      columns.append(nanobind::make_tuple(column.name, give(column.index), texts));
    }
    return columns;
  }

 private:
  struct Gathered {
    std::string name;
    Column numbers;
    std::vector<std::int64_t> index;
    std::optional<TextColumn> texts;

    /// A text keeps its place if the first batch had it there, so a key's place is its group. Others are
    /// added.
    void add_texts(const TextColumn& own, std::span<const std::int64_t> places) {
      if (!texts) texts = own;
      std::unordered_map<std::int64_t, std::int64_t> added;
      for (std::size_t row = 0; row < places.size(); ++row) {
        const std::int64_t place = places[row];
        if (row > 0 && place == places[row - 1]) {
          index.push_back(std::int64_t{index.back()});
          continue;
        }
        const bool is_known =
            place < static_cast<std::int64_t>(texts->size()) && (*texts)[place] == own[place];
        if (!is_known && added.try_emplace(place, texts->size()).second) texts->push_back(own[place]);
        index.push_back(is_known ? place : added[place]);
      }
    }
  };

  std::size_t expected_rows_;
  int threads_;
  std::size_t rows_ = 0;
  std::vector<Gathered> columns_;
};

}  // namespace bellfit::python
