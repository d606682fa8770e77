#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "text/messages.hpp"
#include "write/formats.hpp"
#include "write/row_visitor.hpp"

namespace bellfit::table {

void append_json_string(std::string& out, std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out +=
        nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  }
}

namespace {

std::string_view without_sign(std::string_view number) {
  return number.substr(number[0] == '+' || number[0] == '-' ? 1 : 0);
}

/// As in the key 007, which is no quantity.
bool has_leading_zero(std::string_view number) {
  const std::string_view digits = without_sign(number);
  return digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
}

class JsonFormat {
 public:
  JsonFormat(std::string& out, std::span<const std::string> names) : out_(out) {
    for (const std::string& name : names) {
      std::string& prefix = prefixes_.emplace_back(prefixes_.empty() ? ",\n  {" : ", ");
      append_json_string(prefix, name);
      prefix += ": ";
    }
  }

  void number(double value) {
    if (std::isinf(value)) return text(value < 0 ? "-inf" : "inf");  // JSON has no such number
    begin_cell();
    if (std::isnan(value)) {
      out_ += "null";
    } else {
      text::append_number(out_, value);
    }
  }

  void text(std::string_view text) {
    begin_cell();
    append_json_string(out_, text);
  }

  void copied(std::string_view cell, bool /*is_bare*/) {
    if (is_missing(cell)) return number(NAN);
    const std::optional<double> value = cell_number(cell, '.');
    const std::string_view digits = without_padding(cell);
    if (!value || has_leading_zero(digits)) return text(cell);
    if (!std::ranges::all_of(without_sign(digits), is_digit)) return number(*value);
    begin_cell();
    out_ += digits.substr(digits[0] == '+' ? 1 : 0);  // a double would round a 64-bit identifier
  }

  void end_row() {
    out_ += '}';
    column_ = 0;
  }

 private:
  void begin_cell() { out_ += prefixes_[column_++]; }

  std::string& out_;
  std::vector<std::string> prefixes_;
  std::size_t column_ = 0;
};

}  // namespace

void append_json(std::string& out, const RowRange& rows, std::span<const std::string> names) {
  JsonFormat format(out, names);
  RowVisitor(rows.columns, format).visit(rows.begin, rows.end);
}

}  // namespace bellfit::table
