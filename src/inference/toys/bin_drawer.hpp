#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/layout.hpp"
#include "select/bin_grid.hpp"

namespace bellfit::inference {

/// Draws one sample's histograms, on the host. An extended one takes time by its bins, however many events
/// they hold.
class BinDrawer {
 public:
  /// Throws InputError if the model is negative in a bin.
  BinDrawer(const table::BinGrid& grid, const model::Layout& layout, std::span<const double> truth);

  /// Adds to the counts: so many events, or else a Poisson number to each bin. Returns their sum.
  std::int64_t draw(std::uint64_t seed, std::int64_t set, std::optional<std::int64_t> events,
                    std::span<double> counts) const;

 private:
  std::vector<double> contents_;  ///< expected
  std::vector<double> sums_;      ///< of those, up to and with each bin
};

}  // namespace bellfit::inference
