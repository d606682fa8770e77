#pragma once

#include <functional>
#include <span>

#include "inference/run/session.hpp"

namespace bellfit::inference {

/// Sees the log L of all points of the first group's grid, in order.
using GridWatcher = std::function<void(std::int64_t first_point, std::span<const double> log_likelihoods)>;

void scan(Session& session, const ScanOptions& options, Sink& rows, const GridWatcher& watcher = {});

}  // namespace bellfit::inference
