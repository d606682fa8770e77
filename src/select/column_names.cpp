#include "select/column_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "bellfit/events.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {

ColumnNames::ColumnNames(const JoinedReader& reader, std::span<const std::string> observed)
    : reader_(reader) {
  const std::vector<std::string>& headers = reader.names();
  if (observed.size() > kMaxColumns) {
    throw InputError(
        fmt::format("-c names {} columns, but at most {} can be observed", observed.size(), kMaxColumns));
  }
  if (observed.empty() && headers.size() > 1) {
    throw InputError(fmt::format("{} has {} columns; choose the observed ones with -c. {}", reader.label(),
                                 headers.size(), text::suggest("", headers)));
  }
  if (observed.empty()) observe(headers[0], 0);
  for (const std::string& entry : observed) {
    if (const auto whole = reader.try_find(entry)) {  // a header may hold an equals sign itself
      observe(text::trim(entry), *whole);
    } else {
      observe(text::trim(std::string_view(entry).substr(0, entry.find('='))), reader.find(header_in(entry)));
    }
  }
}

void ColumnNames::observe(std::string_view name, std::size_t column) {
  if (name.empty()) throw InputError("-c has an empty name; expected NAME, NAME=Header text or NAME=@3");
  if (std::ranges::find(names_, name) != names_.end()) {
    throw InputError(fmt::format("-c has the name {} twice; give each column its own", text::excerpt(name)));
  }
  names_.emplace_back(name);
  columns_.push_back(column);
}

std::optional<std::string> ColumnNames::observed_name(std::size_t column) const {
  const auto found = std::ranges::find(columns_, column);
  return found == columns_.end() ? std::nullopt : std::optional(names_[found - columns_.begin()]);
}

std::optional<std::size_t> ColumnNames::try_find(std::string_view name) const {
  if (const auto exact = std::ranges::find(names_, name); exact != names_.end()) {
    const std::size_t column = columns_[exact - names_.begin()];
    const std::vector<std::string>& headers = reader_.names();
    const auto other = std::ranges::find(headers, name);
    if (other == headers.end() || column == kFileColumn || headers[column] == name) return column;
    throw InputError(fmt::format("{0} is both a column of {1} and a short name in -c; write @{2} or @{3}",
                                 text::excerpt(name), reader_.label(), other - headers.begin() + 1,
                                 column + 1));
  }
  if (const auto column = reader_.try_find(name)) return column;
  const auto matches = [&](std::string_view own) { return text::equal_ignoring_case(own, name); };
  if (std::ranges::count_if(names_, matches) != 1) return std::nullopt;
  return columns_[std::ranges::find_if(names_, matches) - names_.begin()];
}

std::size_t ColumnNames::find(std::string_view name) const {
  const auto column = try_find(name);
  return column ? *column : reader_.find(name);
}

std::string ColumnNames::output_name(std::string_view name) const {
  if (!name.starts_with('@')) return std::string(name);
  const std::size_t column = find(name);
  if (column == kFileColumn) return "file";
  return reader_.names()[column].empty() ? default_column_name(column) : reader_.names()[column];
}

std::string_view header_in(std::string_view entry) {
  const std::size_t sign = entry.find('=');
  return text::trim(sign == std::string_view::npos ? entry : entry.substr(sign + 1));
}

std::size_t slot_of(std::size_t column, std::vector<std::size_t>& requested) {
  const std::size_t slot = std::ranges::find(requested, column) - requested.begin();
  if (slot == requested.size()) requested.push_back(column);
  return slot;
}

}  // namespace bellfit::table
