#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/observer.hpp"
#include "select/column_names.hpp"

namespace bellfit::table {

/// For each observed column, the name of its errors' column, or an empty one. The entries are those of
/// --errors: in the observed columns' order, or as in "v=v_err". `is_header` tells a header with such a sign
/// from that.
std::vector<std::string> assign_errors(std::span<const std::string> entries,
                                       std::span<const std::string> observed,
                                       const std::function<bool(std::string_view)>& is_header = {});
/// The same as columns; none at all without --errors.
std::vector<std::optional<std::size_t>> find_error_columns(std::span<const std::string> entries,
                                                           const ColumnNames& names);

/// Gives a note if the error columns are named after the observed ones, but in another order.
void note_order_of_errors(std::span<const std::string> observed, std::span<const std::string> errors,
                          const Observer& observer);

}  // namespace bellfit::table
