#pragma once

#include <optional>
#include <span>

#include "inference/checks/expectation.hpp"

namespace bellfit::inference {

/// A region that holds more events than a fit expects.
struct Excess {
  Box box;  ///< around its events
  std::array<double, kMaxColumns> centre{};
  double seen = 0;
  double expected = 0;
  double significance = 0;  ///< in sigmas, after the look-elsewhere effect
};

/// The most significant region of any place and size in one or two columns, if it reaches 5 sigma. The events
/// may be a sample, of which each stands for `rows_per_event`.
std::optional<Excess> find_excess(const model::Layout& layout, const GroupView& events,
                                  std::span<const double> parameters, double rows_per_event);

}  // namespace bellfit::inference
