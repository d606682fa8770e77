#pragma once

#include "inference/scan/scan.hpp"

namespace bellfit::inference {

/// The scan of a session that has samples. Each point has a row for each sample.
void scan_jointly(Session& session, const ScanOptions& options, Sink& rows, const GridWatcher& watcher);

}  // namespace bellfit::inference
