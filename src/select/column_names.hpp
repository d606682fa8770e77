#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/joined_reader.hpp"

namespace bellfit::table {

/// The observed columns, and what a name in any other option means: a header, "@3" or a short name of -c.
class ColumnNames {
 public:
  ColumnNames(const JoinedReader& reader, std::span<const std::string> observed);

  const std::vector<std::string>& observed_names() const { return names_; }
  const std::vector<std::size_t>& observed_columns() const { return columns_; }
  /// The name under which a column of the table is observed, if it is.
  std::optional<std::string> observed_name(std::size_t column) const;

  std::optional<std::size_t> try_find(std::string_view name) const;
  std::size_t find(std::string_view name) const;
  /// What the output calls the column: the name as typed, but for "@3" its header.
  std::string output_name(std::string_view name) const;

 private:
  void observe(std::string_view name, std::size_t column);

  const JoinedReader& reader_;
  std::vector<std::string> names_;
  std::vector<std::size_t> columns_;
};

/// The header in an entry of -c, which is "x" or "x=Header text".
std::string_view header_in(std::string_view entry);

/// The place of `column` in a list of a Request, to which it is added if it is new.
std::size_t slot_of(std::size_t column, std::vector<std::size_t>& requested);

}  // namespace bellfit::table
