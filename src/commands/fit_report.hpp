#pragma once

#include <string>

#include "inference/fit/fitter.hpp"

namespace bellfit::commands {

/// A single fit, which may be a joint one, for a person to read: the verdict, the values rounded to their
/// errors, and strong correlations if the fitter worked out covariances. `lists_covariances` shows all of
/// those.
std::string fit_report(const inference::Fitter& fitter, const inference::Fits& fits,
                       std::span<const TextColumn> keys, bool lists_covariances);

}  // namespace bellfit::commands
