#pragma once

#include "model/joint/sample_options.hpp"

namespace bellfit::model {

/// Gives the guests of each kind's outline their rules, and fills in Model::common and ::kinships. Throws
/// InputError if the kinds do not agree on what they share.
void relate_kinds(const SampleOptions& options, std::span<Model> kinds);

}  // namespace bellfit::model
