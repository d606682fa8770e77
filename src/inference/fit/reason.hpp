#pragma once

#include <span>
#include <string>

#include "model/model.hpp"
#include "optimise/cause.hpp"

namespace bellfit::inference {

/// The cell of the `reason` column. `values` are the fit's, by the model's parameters.
std::string reason_text(const model::Model& model, optimise::Reason reason, std::span<const double> values);

/// What to do about it, in whole lines.
std::string_view advice_for(const model::Model& model, optimise::Reason reason,
                            std::span<const double> values);

}  // namespace bellfit::inference
