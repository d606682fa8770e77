#pragma once

#include "bellfit/events.hpp"
#include "bellfit/simulation.hpp"

namespace bellfit::inference {

/// Throws InputError unless events that a caller put together keep the promises of `Events`.
void check_events(const Events& events);
void check_error_pool(const ErrorPool& pool, std::size_t columns);

}  // namespace bellfit::inference
