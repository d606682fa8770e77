#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/selection.hpp"
#include "select/source.hpp"

namespace bellfit::table {

/// The observed columns, and what a name in any other option means: a header, "@3", a short name of -c or the
/// name of a --define. Defined columns are numbered after the source's own.
class ColumnNames {
 public:
  ColumnNames(const Source& source, const Selection& selection);

  const Source& source() const { return source_; }
  /// The source's, and then the defined ones.
  const std::vector<std::string>& headers() const { return headers_; }
  /// Which --define gives the column, if one does.
  std::optional<std::size_t> definition_of(std::size_t column) const;

  const std::vector<std::string>& observed_names() const { return names_; }
  const std::vector<std::size_t>& observed_columns() const { return columns_; }
  /// The name under which a column of the table is observed, if it is.
  std::optional<std::string> observed_name(std::size_t column) const;

  std::optional<std::size_t> try_find(std::string_view name) const;
  std::size_t find(std::string_view name) const;
  std::string describe_absent(std::string_view name) const;
  std::string describe(std::size_t column) const;
  /// What the output calls the column: the name as typed, but for "@3" its header.
  std::string output_name(std::string_view name) const;

 private:
  void define(const std::string& name);
  void observe(std::string_view name, std::size_t column);
  std::optional<std::size_t> try_find_header(std::string_view name) const;
  std::span<const std::string> defined_names() const {
    return std::span(headers_).subspan(source_.names().size());
  }

  const Source& source_;
  std::vector<std::string> headers_;
  std::vector<std::string> names_;
  std::vector<std::size_t> columns_;
};

}  // namespace bellfit::table
