#pragma once

// Events in the caller's memory, which may be a GPU's.

#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/options.hpp"

namespace bellfit::inference {

struct NamedColumn {
  std::string name;  ///< for messages
  std::span<const double> numbers;
  Interval range;  ///< that they must lie in
};
std::vector<NamedColumn> columns_of(const EventSpans& events);

EventSpans spans_of(const Events& events);
/// Of spans on the host.
Events copy_of(const EventSpans& events);
/// All but the numbers: the columns are there, and empty.
Events outline_of(const EventSpans& events);

/// Waits until the columns have been written. Throws InputError unless they are in that GPU's memory.
void await_on_gpu(Device gpu, std::span<const NamedColumn> columns);
void await_on_gpu(Device gpu, std::string_view name, std::span<const std::byte> bytes);
/// The options for events that are on this GPU. Throws InputError if they name another device.
RunOptions staying_on(Device gpu, RunOptions run);

}  // namespace bellfit::inference
