#pragma once

#include "bellfit/fit_summary.hpp"
#include "bellfit/options.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// The session must have kept its events. Throws InputError.
FitSummary search(Session& session, const SearchOptions& options, Sink& rows);

}  // namespace bellfit::inference
