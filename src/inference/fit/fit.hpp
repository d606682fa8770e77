#pragma once

#include <functional>

#include "inference/fit/fitter.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// Where the fits of a session's groups go, chunk by chunk and in order. Each may be left out.
struct FitOutputs {
  Sink* rows = nullptr;
  Sink* memberships = nullptr;
  Sink* sweights = nullptr;
  std::function<void(std::int64_t first_group, const Fits&)> inspect{};
};

/// For the session's models. Throws InputError.
Fitter make_fitter(const Session& session, const FitOptions& options);

FitSummary fit(Session& session, const Fitter& fitter, const FitOutputs& outputs);

}  // namespace bellfit::inference
