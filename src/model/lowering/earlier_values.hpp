#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Joins keys for matching a table's rows with groups. Each part stands behind its length, so that ("a",
/// "bc") is not ("ab", "c"). An edge of a bin matches as a number, a decimal comma as a point, and 1.0 as 1.
void append_key(std::string& key, std::string_view name, std::string part);

/// What an earlier fit's table gives each group.
class EarlierValues {
 public:
  /// Finds each group's row. Throws InputError, which `context` starts, if one has none or several.
  EarlierValues(const EarlierFit& fit, const Observables& observables, std::string context);

  /// One value if the table has one row, and otherwise one for each group. It is NaN where the cell is empty,
  /// or where the earlier fit found no maximum.
  std::vector<double> column(const std::string& name) const;

 private:
  std::string cell(const std::string& name, std::int64_t row) const;
  bool has(const std::string& name) const;
  void match_groups(const Observables& observables);
  [[noreturn]] void refuse(std::string_view reason) const;

  const Results& table_;
  std::string context_;
  std::vector<std::int64_t> rows_{0};
};

}  // namespace bellfit::model
