#include "read/table_text.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "read/foreign_formats.hpp"
#include "read/row_splitter.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kTableMark = "#Table";
constexpr std::string_view kNameMark = "#Name:";

/// The offset of the first table's beginning from `from` on, or the size of the text.
std::size_t find_table(std::string_view lines, std::size_t from) {
  for (std::size_t at = lines.find(kTableMark, from); at != std::string_view::npos;
       at = lines.find(kTableMark, at + 1)) {
    std::string_view rest = lines.substr(at);
    take_line(rest);
    if ((at == 0 || is_line_end(lines[at - 1])) && rest.starts_with(kNameMark)) return at;
  }
  return lines.size();
}

/// The size of the # lines and blank lines at the top.
std::size_t preamble_size(std::string_view lines) {
  std::string_view rest = lines;
  while (!rest.empty() && (rest[0] == '#' || is_line_end(rest[0]))) take_line(rest);
  return lines.size() - rest.size();
}

/// The lines without the last if that may begin a table, which only the line after it can show.
std::string_view without_open_mark(std::string_view lines) {
  const std::size_t last = lines.find_last_of("\r\n", lines.find_last_not_of("\r\n")) + 1;
  return last > 0 && lines.substr(last).starts_with(kTableMark) ? lines.substr(0, last) : lines;
}

std::string name_of_table(std::string_view lines) {
  take_line(lines);
  const std::string_view name = take_line(lines).substr(kNameMark.size());
  return std::string(without_padding(name.substr(0, name.find_first_of("\t;,", 1))));
}

}  // namespace

TableText::TableText(const std::string& path, std::string choice, std::size_t capacity, int threads)
    : window_(path, capacity, threads), choice_(std::move(choice)) {
  refuse_foreign_format(window_.bytes(), input().label());
  slide(window_.bytes().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0, 0);
  const std::string_view preamble = lines_.substr(0, preamble_size(lines_));
  if (find_table(preamble, 0) < preamble.size()) find_chosen_table();
}

void TableText::advance(std::size_t bytes, std::int64_t line_ends) {
  slide(bytes, line_ends);
  if (!names_.empty()) stop_at_next_table(0);
}

void TableText::slide(std::size_t bytes, std::int64_t line_ends) {
  if (bytes > 0) window_.advance(bytes);
  first_line_ += line_ends;
  lines_ = window_.whole_lines();
  if (window_.reaches_end()) return;
  lines_ = without_open_mark(lines_);
  if (!lines_.empty()) return;
  throw InputError(
      fmt::format("{}, line {}: the row is longer than the limit of {} bytes. Is this a text table?",
                  input().label(), first_line_, window_.bytes().size()));
}

void TableText::skip(std::size_t bytes) { slide(bytes, count_line_ends(lines_.substr(0, bytes))); }

/// Passes over the first byte, which may begin the present table. False at the end of the file.
bool TableText::skip_to_next_table() {
  for (std::size_t from = names_.empty() ? 0 : 1; !lines_.empty(); from = 0) {
    const std::size_t start = find_table(lines_, from);
    const bool is_found = start < lines_.size();
    skip(start);
    if (!is_found) continue;
    names_.push_back(name_of_table(lines_));
    return true;
  }
  return false;
}

void TableText::find_chosen_table() {
  while (skip_to_next_table()) {
    const bool is_chosen = choice_.empty() || choice_ == std::to_string(names_.size()) ||
                           text::equal_ignoring_case(choice_, names_.back());
    if (is_chosen) return stop_at_next_table(1);
  }
  refuse_with_list(fmt::format("has no table {}", text::excerpt(choice_)));
}

void TableText::stop_at_next_table(std::size_t from) {
  const std::size_t start = find_table(lines_, from);
  reaches_next_table_ = start < lines_.size();
  if (reaches_next_table_ && choice_.empty()) {
    skip(start);
    names_.push_back(name_of_table(lines_));
    refuse_with_list("holds several tables");
  }
  lines_ = lines_.substr(0, start);
}

void TableText::refuse_with_list(std::string_view problem) {
  while (skip_to_next_table()) {
  }
  std::string list;
  for (std::size_t i = 0; i < names_.size(); ++i)
    list += fmt::format("{}{} {}", i > 0 ? ", " : "", i + 1, text::excerpt(names_[i]));
  throw InputError(fmt::format("{} {}; choose one with --table, by its number or name: {}", input().label(),
                               problem, list));
}

}  // namespace bellfit::table
