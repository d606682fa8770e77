#pragma once

// Tables in files and streams, read and written as the command line does it. Each function throws InputError.

#include <memory>
#include <string>
#include <vector>

#include "bellfit/arrow.hpp"
#include "bellfit/results.hpp"
#include "bellfit/selection.hpp"
#include "bellfit/tables.hpp"

namespace bellfit {

struct TableSource {
  std::vector<std::string> paths{};  ///< read as one table, matched by header
  TableDialect dialect{};
  std::shared_ptr<ArrowTable> table{};  ///< in place of the paths; it can be read once
};

/// Of the first file.
std::vector<std::string> column_names(const TableSource& source);

/// As `select_events`. It reads only the columns that are used, a batch at a time.
Events select_from(const TableSource& source, const Selection& selection, const RunOptions& run = {},
                   RowMap* rows = nullptr);

/// All of one table. A column is numbers if its cells are, unless all are whole: those stay exact, as texts.
Results read_table(const TableSource& source, const Observer& observer = {});

/// The file appears whole or not at all. Throws RunError if it cannot be written.
void write_table(const Results& table, const OutputOptions& output);

}  // namespace bellfit
