#pragma once

// From the texts of the options that choose events to their typed form.

#include <span>
#include <string>
#include <vector>

#include "bellfit/selection.hpp"
#include "bellfit/tables.hpp"
#include "select/source.hpp"

namespace bellfit::table {

/// The source decides how an entry of -c is read, since a header may hold an equals sign itself. It is null
/// before the table is open.
Selection parse_selection(const EventSelection& texts, const Source* source);
/// Options of the form "x=LO:HI".
std::vector<Selection::Range> parse_ranges(std::string_view option, std::span<const std::string> texts);
/// The headers that the options may name, known before the table is open.
std::vector<std::string> wanted_names(const Selection& selection);

}  // namespace bellfit::table
