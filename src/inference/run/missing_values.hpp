#pragma once

#include "bellfit/events.hpp"
#include "inference/run/group_view.hpp"

namespace bellfit::inference {

/// Gives each missing value of an optional column model::kMissingError, and no correlation. The value itself
/// then has no part in log L, and becomes one of its group's others, which leaves their range and spread as
/// they are. Throws InputError if a column cannot be optional.
void mark_missing_values(Events& events);

/// The events that have all their values, which alone can be binned.
GroupView complete_events(const GroupView& events);

}  // namespace bellfit::inference
