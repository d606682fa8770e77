#pragma once

#include "engine/ops/context.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Replaces the context's events by replicas of the source's.
void resample(Context& context, const EventStore& source, const Resampling& resampling);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
