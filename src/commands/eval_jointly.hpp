#pragma once

#include "bellfit/commands.hpp"
#include "inference/run/session.hpp"

namespace bellfit::commands {

/// `eval` for a session that has samples. TABLE has a row for each sample, and a sample's nth row belongs to
/// its group's nth set.
void eval_jointly(const EvalCommand& command, inference::Session& session, const OutputOptions& output);

}  // namespace bellfit::commands
