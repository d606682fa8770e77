#pragma once

#include "inference/joint/joint_batch.hpp"
#include "inference/run/event_copy.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// What other data sets like a fit's have in common with it, as a group for each sample: all bins of the
/// window, those that no row lists too, or else the events that have errors or covariates to lend.
EventCopy rows_for_toys(engine::Backend& backend, const Session& session, const JointBatch& samples);

}  // namespace bellfit::inference
