#pragma once

#include <span>
#include <string>

#include "bellfit/observer.hpp"

namespace bellfit::table {

/// Gives a note if the error columns are named after the observed ones, but in another order.
void note_order_of_errors(std::span<const std::string> observed, std::span<const std::string> errors,
                          const Observer& observer);

}  // namespace bellfit::table
