#pragma once

#include "inference/run/session.hpp"

namespace bellfit::inference {

/// Throws InputError if a template that cannot move misses a group's window, or if such templates leave the
/// model at 0 where there are data. One that can move gets a note.
void check_templates(const Session& session);

}  // namespace bellfit::inference
