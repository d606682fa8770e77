#pragma once

#include <string>

#include "bellfit/observer.hpp"
#include "bellfit/results.hpp"

namespace bellfit::options {

/// All cells of a table as texts, so that a key such as 007 stays what it is. Decimal commas become points.
Results read_fit_table(const std::string& path, const Observer& observer);

}  // namespace bellfit::options
