#include "read/column_type.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "read/cells.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::string_view unsigned_part(std::string_view cell) { return cell.substr(cell.starts_with('-') ? 1 : 0); }

bool starts_with_zeros(std::string_view cell) {
  const std::string_view digits = unsigned_part(cell);
  return digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
}

}  // namespace

std::optional<bool> flag_in(std::string_view cell) {
  return cell == "true" || cell == "false" ? std::optional(cell == "true") : std::nullopt;
}

std::optional<std::int64_t> whole_in(std::string_view cell) {
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), whole);
  if (error != std::errc() || end != cell.data() + cell.size() || starts_with_zeros(cell))
    return std::nullopt;
  return whole;
}

std::optional<double> real_in(std::string_view cell) {
  constexpr double kLargestExact = 0x1p53;
  const std::optional<double> number = cell_number(cell, '.');
  if (!number) return is_missing(cell) ? std::numeric_limits<double>::quiet_NaN() : text::to_infinity(cell);
  const bool is_rounded =
      std::abs(*number) >= kLargestExact && std::ranges::all_of(unsigned_part(cell), is_digit);
  return is_rounded || starts_with_zeros(cell) ? std::nullopt : number;
}

ColumnType type_of(const TextColumn& cells) {
  const auto all_are = [&](const auto& is_of_type) {
    for (std::size_t row = 0; row < cells.size(); ++row) {
      if (!is_missing(cells[row]) && !is_of_type(cells[row])) return false;
    }
    return true;
  };
  if (all_are([](std::string_view) { return false; })) return ColumnType::kText;
  return all_are(whole_in)  ? ColumnType::kWhole
         : all_are(real_in) ? ColumnType::kReal
         : all_are(flag_in) ? ColumnType::kFlag
                            : ColumnType::kText;
}

}  // namespace bellfit::table
