#include "read/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "bellfit/errors.hpp"
#include "read/arrow_reader.hpp"
#include "read/foreign_formats.hpp"
#include "read/text_reader.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

/// The N of "@N".
std::optional<std::size_t> column_number(std::string_view name) {
  if (!name.starts_with('@')) return std::nullopt;
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? std::optional(number) : std::nullopt;
}

template <typename Test>
std::vector<std::size_t> column_numbers_where(std::span<const std::string> names, const Test& test) {
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (test(names[i])) numbers.push_back(i + 1);
  }
  return numbers;
}

}  // namespace

std::optional<std::size_t> try_find_column(std::string_view name, const Layout& layout,
                                           std::string_view label) {
  name = without_padding(name);
  if (const auto number = column_number(name)) {
    return *number >= 1 && *number <= layout.names.size() ? std::optional(*number - 1) : std::nullopt;
  }
  auto numbers =
      column_numbers_where(layout.names, [&](std::string_view own) { return without_padding(own) == name; });
  if (numbers.empty()) {
    numbers = column_numbers_where(layout.names, [&](std::string_view own) {
      return text::equal_ignoring_case(without_padding(own), name);
    });
  }
  if (numbers.size() > 1) {
    std::string choices;
    for (const std::size_t number : numbers)
      choices += fmt::format("{}@{}", choices.empty() ? "" : " or ", number);
    throw InputError(fmt::format("{}: {} columns are called {}; choose one by its position, {}", label,
                                 numbers.size(), text::excerpt(name), choices));
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers[0] - 1);
}

std::string describe_absent_column(std::string_view name, const Layout& layout, std::string_view label) {
  if (layout.is_typed && !column_number(name))
    return fmt::format("{}: there is no column {}. {}", label, text::excerpt(name),
                       text::printable(text::suggest(name, layout.names)));
  if (column_number(name) || layout.header_line == 0)
    return fmt::format("{}: there is no column {}. The columns are @1 to @{}", label, text::excerpt(name),
                       layout.names.size());
  return fmt::format(
      "{}: there is no column {} in the header (line {}). {}{}", label, text::excerpt(name),
      layout.header_line, text::printable(text::suggest(name, layout.names)),
      layout.names.size() == 1 ? " (If the table has more than one column, name its --separator)" : "");
}

std::size_t find_column(std::string_view name, const Layout& layout, std::string_view label) {
  if (const auto position = try_find_column(name, layout, label)) return *position;
  throw InputError(describe_absent_column(name, layout, label));
}

Reader::Reader(const std::string& path, const TableDialect& dialect, int threads, const Observer& observer,
               const ReaderOptions& options) {
  if (auto table = options.table ? options.table : open_foreign_format(path, dialect.table)) {
    pieces_ =
        std::make_unique<ArrowReader>(std::move(table), path, dialect, threads, observer, options.keeps_rows);
  } else {
    pieces_ = std::make_unique<TextReader>(path, dialect, threads, observer, options);
  }
}

std::optional<Block> Reader::next(const Request& request) {
  if (pieces_->next_pieces(request).empty()) return std::nullopt;
  return pieces_->join_pieces(request);
}

}  // namespace bellfit::table
