#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "engine/batches.hpp"

namespace bellfit::inference {

/// Every point beats it.
inline constexpr engine::GridPoint kNoFloor{-math::kInfinity, std::numeric_limits<std::int64_t>::max()};

/// Keeps the best of the points that it is given, in memory for twice as many.
class BestPoints {
 public:
  struct Entry {
    engine::GridPoint place;
    std::vector<double> refitted;  ///< the parameters of a profile, which do not follow from the place
  };

  explicit BestPoints(std::size_t most) : most_(most) {}

  bool wants(const engine::GridPoint& point) const { return point.beats(floor_); }
  void add(Entry entry) {
    entries_.push_back(std::move(entry));
    if (entries_.size() / 2 < most_) return;
    trim();
    floor_ = entries_.back().place;
  }
  /// Best first. Starts afresh.
  std::vector<Entry> take() {
    trim();
    floor_ = kNoFloor;
    return std::exchange(entries_, {});
  }

 private:
  void trim() {
    std::ranges::sort(entries_, [](const Entry& a, const Entry& b) { return a.place.beats(b.place); });
    entries_.resize(std::min(entries_.size(), most_));
  }

  std::size_t most_;
  std::vector<Entry> entries_;
  engine::GridPoint floor_ = kNoFloor;
};

}  // namespace bellfit::inference
