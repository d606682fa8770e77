#pragma once

#include <string_view>
#include <vector>

#include "model/spec.hpp"

namespace bellfit::options {

/// The sum that --model spells, or one for each count of a range, smallest first. Throws InputError.
std::vector<model::Sum> parse_model_text(std::string_view text,
                                         std::span<const model::SharedShape> users = {});

}  // namespace bellfit::options
