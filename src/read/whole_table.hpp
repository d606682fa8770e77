#pragma once

#include "bellfit/sources.hpp"

namespace bellfit::table {

/// What messages call a table that has no file.
inline const std::string kStreamLabel = "the table";

/// Throws InputError if it names nothing to read.
void check_source(const TableSource& source);

/// All of its first file, with every cell as a text. A decimal comma becomes a point.
Results read_as_texts(const TableSource& source, const Observer& observer);

}  // namespace bellfit::table
