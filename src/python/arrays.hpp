#pragma once

// Arrays on their way in, through DLPack, and on their way out.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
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

/// Hands a vector's memory to NumPy.
template <class T>
nanobind::ndarray<nanobind::numpy, T> give(std::vector<T>& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nanobind::capsule owner(owned.get(),
                                [](void* gone) noexcept { delete static_cast<std::vector<T>*>(gone); });
  std::vector<T>& kept = *owned.release();
  return {kept.data(), {kept.size()}, owner};
}

/// Gathers a result without the GIL, and then hands its memory to NumPy.
class Table final : public Sink {
 public:
  explicit Table(std::size_t expected_rows = 0) : expected_rows_(expected_rows) {}

  void start(const std::vector<std::string>& names) override {
    for (const std::string& name : names) columns_.emplace_back().name = name;
  }

  void write(std::int64_t /*rows*/, std::span<const ColumnView> views) override {
    for (std::size_t c = 0; c < views.size(); ++c) {
      Gathered& column = columns_[c];
      views[c].texts == nullptr ? column.numbers.reserve(expected_rows_)
                                : column.index.reserve(expected_rows_);
      column.numbers.insert(column.numbers.end(), views[c].numbers.begin(), views[c].numbers.end());
      if (views[c].texts != nullptr) column.add_texts(*views[c].texts, views[c].index);
    }
  }

  /// For each column, (name, numbers, None) or (name, places in the texts, texts).
  nanobind::list take() {
    nanobind::list columns;
    for (Gathered& column : columns_) {
      if (!column.texts) {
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
    std::vector<double> numbers;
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
  std::vector<Gathered> columns_;
};

}  // namespace bellfit::python
