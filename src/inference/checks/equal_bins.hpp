#pragma once

#include <cstddef>
#include <vector>

#include "inference/checks/expectation.hpp"

namespace bellfit::inference {

/// Bins that cover the window of one or two columns and expect about equally many events: slabs across the
/// first column, each cut across the second.
class EqualBins {
 public:
  /// Makes up to `wanted` bins.
  EqualBins(const Expectation& expectation, const GroupView& events, int wanted);

  const std::vector<Box>& boxes() const { return boxes_; }
  /// The place in `boxes` of the bin that holds an event.
  std::size_t bin_of(const GroupView& events, std::size_t event) const;

 private:
  struct Slab {
    std::size_t first_bin;
    std::vector<double> cuts;
  };

  std::vector<double> cuts_;
  std::vector<Slab> slabs_;
  std::vector<Box> boxes_;
};

}  // namespace bellfit::inference
