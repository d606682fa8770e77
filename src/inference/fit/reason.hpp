#pragma once

#include <span>
#include <string>

#include "model/model.hpp"
#include "optimise/cause.hpp"

namespace bellfit::inference {

/// The cell of the `reason` column. `values` are the fit's, by the model's parameters. A sample's key goes
/// with all that is its own.
std::string reason_text(const model::Model& model, optimise::Reason reason, std::span<const double> values,
                        std::optional<std::string_view> key = std::nullopt);

/// What to do about it, in whole lines.
std::string_view advice_for(const model::Model& model, optimise::Reason reason,
                            std::span<const double> values);

}  // namespace bellfit::inference
