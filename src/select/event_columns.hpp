#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bellfit/events.hpp"
#include "select/quantities.hpp"
#include "select/region.hpp"

namespace bellfit::table {

/// The numbers that make up an event: its values, errors, correlations, covariates and weight, in this order.
/// A bin has its edges and its variance before the weight.
class EventColumns {
 public:
  EventColumns(const Selection& selection, const ColumnNames& names, Quantities& quantities);

  const std::vector<std::size_t>& columns() const { return columns_; }
  const std::vector<Quantity>& quantities() const { return quantities_; }
  /// The optional values without which the number at that place in `columns` is not needed.
  std::vector<Quantity> excuses_of(std::size_t number) const;
  bool is_optional(std::string_view observed) const;
  bool are_bins() const { return !sides_.empty(); }
  /// Whether the number at that place in `columns` is a bin's content or variance, without which it is
  /// masked.
  bool may_be_masked(std::size_t number) const { return are_bins() && number >= first_content_; }
  /// A bin's edges in an observed column. The rows must have their values.
  Interval side_of(const Rows& rows, std::size_t row, std::size_t column) const;
  /// Gives `events` its empty columns, and returns them in the same order.
  std::vector<Column*> create_in(Events& events) const;
  /// Once they are filled: gives errors of 0 to the observed columns that --errors leaves out, and edges to
  /// those of --bin-width.
  void complete(Events& events) const;
  /// Throws for an error, a correlation, a count or a bin that cannot be one. The rows must have their
  /// values.
  void check(const Rows& rows, const Region& region) const;

 private:
  /// Where a column's edges come from: a width, or else two numbers from that place in `columns` on.
  struct Side {
    double width = 0;
    std::optional<std::size_t> first_edge{};
  };

  void add_bins(const Selection& selection);
  void check_bins(const Rows& rows, const Region& region, std::size_t column) const;
  void find_optional(const Selection& selection);
  bool is_excused(const Rows& rows, std::size_t row, std::size_t number) const;
  void check_range(const Rows& rows, std::size_t number, Interval range, std::string_view complaint) const;
  void check_matrices(const Rows& rows) const;
  std::string quote(const Rows& rows, std::size_t row, std::size_t number) const;

  const ColumnNames& names_;
  std::size_t values_;
  std::vector<std::optional<std::size_t>> error_columns_;  ///< for each observed one, or none
  std::size_t errors_ = 0;
  std::size_t correlations_;
  std::vector<std::string> covariate_names_;
  std::vector<unsigned> covariate_sources_;
  Weighting weighting_ = Weighting::kNone;
  std::string weights_name_;
  std::vector<bool> optional_;                     ///< for each observed column, or none
  std::vector<std::vector<std::size_t>> excuses_;  ///< for each number, as observed columns
  std::vector<Side> sides_;                        ///< for each observed column, or none
  std::size_t first_content_ = 0;
  std::vector<std::size_t> columns_;
  std::vector<Quantity> quantities_;
};

}  // namespace bellfit::table
