#include "select/column_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "read/layout.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {

ColumnNames::ColumnNames(const Source& source, const Selection& selection)
    : source_(source), headers_(source.names()) {
  for (const Formula& definition : selection.define) define(definition.name);
  if (selection.columns.size() > kMaxColumns) {
    throw InputError(fmt::format("-c names {} columns, but at most {} can be observed",
                                 selection.columns.size(), kMaxColumns));
  }
  if (selection.columns.empty() && headers_.size() != 1) {
    throw InputError(fmt::format("{} has {} columns; choose the observed ones with -c. {}", source.label(),
                                 headers_.size(), text::suggest("", headers_)));
  }
  if (selection.columns.empty()) observe(headers_[0], 0);
  for (const auto& [name, column] : selection.columns) {
    const std::string& header = column.empty() ? name : column;
    const auto found = try_find_header(header);
    if (!found) throw InputError(describe_absent(header));
    if (std::ranges::count(defined_names(), name) > 0 && (*found == kFileColumn || headers_[*found] != name))
      throw InputError(
          fmt::format("{} is both a --define and a short name in -c; rename one", text::excerpt(name)));
    observe(name, *found);
  }
}

void ColumnNames::define(const std::string& name) {
  if (name.empty() || name.starts_with('@'))
    throw InputError(
        fmt::format("--define: {} cannot be a column's name; choose another", text::excerpt(name)));
  if (std::ranges::count(headers_, name) > 0)
    throw InputError(
        fmt::format("--define: there is a column {} already; choose another name", text::excerpt(name)));
  headers_.push_back(name);
}

void ColumnNames::observe(std::string_view name, std::size_t column) {
  if (name.empty()) throw InputError("-c has an empty name; expected NAME, NAME=Header text or NAME=@3");
  if (std::ranges::find(names_, name) != names_.end()) {
    throw InputError(fmt::format("-c has the name {} twice; give each column its own", text::excerpt(name)));
  }
  names_.emplace_back(name);
  columns_.push_back(column);
}

std::optional<std::size_t> ColumnNames::definition_of(std::size_t column) const {
  const std::size_t own = source_.names().size();
  return column >= own && column != kFileColumn ? std::optional(column - own) : std::nullopt;
}

std::optional<std::string> ColumnNames::observed_name(std::size_t column) const {
  const auto found = std::ranges::find(columns_, column);
  return found == columns_.end() ? std::nullopt : std::optional(names_[found - columns_.begin()]);
}

/// A defined column that is spelt exactly so goes before a header in another case.
std::optional<std::size_t> ColumnNames::try_find_header(std::string_view name) const {
  const auto defined = text::try_find_name(name, defined_names());
  if (!defined || defined_names()[*defined] != name) {
    if (const auto column = source_.try_find(name)) return column;
  }
  return defined ? std::optional(source_.names().size() + *defined) : std::nullopt;
}

std::optional<std::size_t> ColumnNames::try_find(std::string_view name) const {
  const auto observed = text::try_find_name(name, names_);
  if (!observed || names_[*observed] != name) {
    if (const auto column = try_find_header(name)) return column;
    return observed ? std::optional(columns_[*observed]) : std::nullopt;
  }
  const std::size_t column = columns_[*observed];
  const auto other = std::ranges::find(headers_, name);
  if (other == headers_.end() || column == kFileColumn || headers_[column] == name) return column;
  if (definition_of(column) || definition_of(other - headers_.begin()))
    throw InputError(fmt::format("{} is both a column and a short name in -c; choose another short name",
                                 text::excerpt(name)));
  throw InputError(fmt::format("{0} is both a column of {1} and a short name in -c; write @{2} or @{3}",
                               text::excerpt(name), source_.label(), other - headers_.begin() + 1,
                               column + 1));
}

std::size_t ColumnNames::find(std::string_view name) const {
  if (const auto column = try_find(name)) return *column;
  throw InputError(describe_absent(name));
}

std::string ColumnNames::describe_absent(std::string_view name) const {
  if (defined_names().empty()) return source_.describe_absent(name);
  return fmt::format("neither {} nor --define has a column {}. {}", source_.label(), text::excerpt(name),
                     text::suggest(name, headers_));
}

std::string ColumnNames::describe(std::size_t column) const {
  return definition_of(column) ? "defined column " + text::excerpt(headers_[column])
                               : source_.describe(column);
}

std::string ColumnNames::output_name(std::string_view name) const {
  if (!name.starts_with('@')) return std::string(name);
  const std::size_t column = find(name);
  if (column == kFileColumn) return "file";
  return headers_[column].empty() ? default_column_name(column) : headers_[column];
}

}  // namespace bellfit::table
