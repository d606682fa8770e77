#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/observer.hpp"
#include "bellfit/selection.hpp"
#include "bellfit/tables.hpp"
#include "read/reader.hpp"

namespace bellfit::table {

/// The files that events came from, for writing them out again beside the events.
struct SourceRows : RowMap {
  struct File {
    std::string path;
    std::vector<std::string> names;
    std::vector<Block> blocks;  ///< with their rows kept
  };
  std::vector<File> files;
};

/// All the files of a selection, in order.
std::vector<std::string> paths_of(const EventSelection& selection);

/// The events that a Selector takes from files.
Events read_events(const EventSelection& selection, int threads, const Observer& observer,
                   SourceRows* source = nullptr, ReaderOptions options = {});

}  // namespace bellfit::table
