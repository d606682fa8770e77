#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/observer.hpp"
#include "bellfit/tables.hpp"
#include "read/reader.hpp"
#include "select/windows.hpp"

namespace bellfit::table {

/// The files that events came from, for writing them out again beside the events.
struct SourceRows {
  struct File {
    std::string path;
    std::vector<std::string> names;
    std::vector<Block> blocks;  ///< with their rows kept
  };
  std::vector<File> files;
  std::vector<std::int64_t> event_of_row;  ///< the position in Events, or -1 for a row that was left out
};

/// All the files of a selection, in order.
std::vector<std::string> paths_of(const EventSelection& selection);

/// Groups come in order of first appearance and keep their rows in file order. A row that passes --where and
/// has a key makes a group even if it is no event. `group_starts` and `window` are always filled in.
Events read_events(const EventSelection& selection, int threads, const Observer& observer,
                   SourceRows* source = nullptr, ReaderOptions options = {});

}  // namespace bellfit::table
