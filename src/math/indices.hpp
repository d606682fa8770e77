#pragma once

#include <cstddef>
#include <cstdint>

namespace bellfit::math {

/// The whole numbers from one up to another, as a range. Clang 14 cannot read libstdc++'s std::views::iota.
class Indices {
 public:
  struct Iterator {
    using value_type = std::int64_t;
    using difference_type = std::ptrdiff_t;
    std::int64_t index = 0;

    std::int64_t operator*() const { return index; }
    Iterator& operator++() { return *this = {index + 1}; }
    Iterator operator++(int) { return {index++}; }
    bool operator==(const Iterator&) const = default;
  };

  Indices(std::int64_t first, std::int64_t end) : first_(first), end_(end) {}
  Iterator begin() const { return {first_}; }
  Iterator end() const { return {end_}; }
  std::size_t size() const { return static_cast<std::size_t>(end_ - first_); }

 private:
  std::int64_t first_;
  std::int64_t end_;
};

}  // namespace bellfit::math
