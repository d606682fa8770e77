#pragma once

#include <string>

#include "bellfit/model_options.hpp"
#include "bellfit/observer.hpp"
#include "bellfit/results.hpp"

namespace bellfit::options {

/// All cells of a table as texts, so that a key such as 007 stays what it is. Decimal commas become points.
Results read_fit_table(const std::string& path, const Observer& observer);

/// Its columns are lo, hi and count, and any keys. Throws InputError.
Template read_template(const std::string& name, const std::string& path, const Observer& observer);

}  // namespace bellfit::options
