#include "read/header.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "read/row_splitter.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::size_t first_data_row(const Sample& sample) {
  const auto is_data = [&](const SampleRow& row) { return sample.looks_like_data(row); };
  return std::ranges::find_if(sample.rows, is_data) - sample.rows.begin();
}

bool has_nearly_usual_width(const Sample& sample, const SampleRow& row) {
  return row.width() + 1 >= sample.width && row.width() <= sample.width + 1;
}

bool could_be_header(const Sample& sample, const SampleRow& row, bool has_data) {
  if (row.is_rule || row.count(CellKind::kText) + row.wanted_names == 0) return false;
  if (sample.has_usual_width(row))
    return !has_data || row.wanted_names > 0 || sample.in_numeric_columns(row, CellKind::kText) > 0;
  if (row.is_comment) return false;
  // One word is a title, unless it heads a vector that R wrote with its row names.
  if (row.width() == 1) return sample.width == 2 && (row.starts_quoted() || row.wanted_names > 0);
  return row.count(CellKind::kText) > row.count(CellKind::kNumber);
}

/// The last plain line of names above the data. No # line above it can be the header.
std::size_t last_line_of_names(const Sample& sample, std::size_t data) {
  const bool has_data = data < sample.rows.size();
  for (std::size_t i = data; i-- > 0;) {
    const SampleRow& row = sample.rows[i];
    if (!row.is_comment && row.count(CellKind::kNumber) == 0 && has_nearly_usual_width(sample, row) &&
        could_be_header(sample, row, has_data))
      return i;
  }
  return 0;
}

std::vector<std::size_t> header_candidates(const Sample& sample, std::size_t data) {
  const std::size_t names = last_line_of_names(sample, data);
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < data; ++i) {
    const SampleRow& row = sample.rows[i];
    if ((!row.is_comment || i >= names) && could_be_header(sample, row, data < sample.rows.size()))
      candidates.push_back(i);
  }
  return candidates;
}

/// Higher is likelier. Of equal rows the first is the header, so that a doubtful row is read, and refused,
/// as data. Of equal comments it is the last.
auto header_rank(const Sample& sample, std::size_t position, bool has_data) {
  const SampleRow& row = sample.rows[position];
  const std::size_t names = has_data ? sample.in_numeric_columns(row, CellKind::kText)
                                     : std::min<std::size_t>(row.count(CellKind::kText), 2);
  return std::tuple(row.wanted_names, !row.is_comment && has_nearly_usual_width(sample, row),
                    sample.has_usual_width(row), names, has_data ? row.paragraph : 0,
                    row.is_comment ? position : 0);
}

/// Settings such as "Exposure,0.5" look like data, so only the names asked for reveal a header below them.
std::optional<std::size_t> header_below_settings(const Sample& sample, std::size_t first_setting) {
  for (std::size_t i = first_setting; i < sample.rows.size(); ++i) {
    const SampleRow& row = sample.rows[i];
    if (row.wanted_names > 0 && !row.is_comment && sample.has_usual_width(row) &&
        row.count(CellKind::kNumber) == 0)
      return i;
  }
  return std::nullopt;
}

bool has_name_that_other_lacks(const SampleRow& row, const SampleRow& other) {
  for (std::size_t name = 0; name < row.wanted_places.size(); ++name) {
    if (row.wanted_places[name] != SampleRow::kNowhere && other.wanted_places[name] == SampleRow::kNowhere)
      return true;
  }
  return false;
}

std::optional<std::size_t> find_header(const Sample& sample) {
  const std::size_t data = first_data_row(sample);
  const bool has_data = data < sample.rows.size();
  std::optional<std::size_t> best;
  for (const std::size_t i : header_candidates(sample, data)) {
    if (!best || header_rank(sample, i, has_data) > header_rank(sample, *best, has_data)) best = i;
  }
  if (best && sample.rows[*best].wanted_names > 0 && !sample.rows[*best].is_comment) return best;
  if (const auto lower = header_below_settings(sample, data)) {
    if (!best || sample.rows[*lower].wanted_names >= sample.rows[*best].wanted_names) return lower;
  }
  // Names such as 2019 or pandas' 0 and 1 look like data, unless the user asks for them.
  if (!has_data || sample.rows[data].wanted_names == 0) return best;
  return !best || has_name_that_other_lacks(sample.rows[data], sample.rows[*best]) ? data : best;
}

std::optional<std::size_t> find_rival(const Sample& sample, std::size_t header) {
  const SampleRow& chosen = sample.rows[header];
  if (!chosen.is_comment) return std::nullopt;
  for (const std::size_t i : header_candidates(sample, first_data_row(sample))) {
    const SampleRow& row = sample.rows[i];
    if (row.wanted_names == chosen.wanted_names && row.wanted_places != chosen.wanted_places) return i;
  }
  return std::nullopt;
}

/// Whether the text could be a unit, such as mm, [km/s], % or 1/s, and is no spoilt number, such as <0.1,
/// 2 m, #DIV/0! or inf.
bool could_be_unit(std::string_view text) {
  for (const std::string_view start : {"1/", "10^", "10*"}) {
    if (text.starts_with(start)) return true;
  }
  if (text::equal_ignoring_case(text, "inf") || text::equal_ignoring_case(text, "infinity")) return false;
  if (text.starts_with("≤") || text.starts_with("≥") || text.starts_with("−")) return false;
  return !is_digit(text[0]) && std::string_view("+-.,<>~=#?*").find(text[0]) == std::string_view::npos;
}

/// Every column of numbers must hold a unit, or say that it has none: with a dash, a 1 or nothing.
bool is_row_of_units(const Sample& sample, const SampleRow& row) {
  if (row.is_comment || !sample.has_usual_width(row)) return false;
  const bool has_numbers = std::ranges::count(sample.is_numeric, true) > 0;
  const std::vector<std::string> texts = sample.texts_of(row);
  bool has_unit = false;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!sample.is_numeric[i] && (has_numbers || &row != &sample.rows.back())) continue;
    if (row.cells[i] == CellKind::kMissing || texts[i] == "1") continue;
    if (texts[i] != "-" && !could_be_unit(texts[i])) return false;
    has_unit = true;
  }
  return has_unit;
}

/// The rule of dashes under a header, which may have a line of units between them.
std::optional<std::size_t> find_rule(const Sample& sample, std::size_t header) {
  for (std::size_t i = header + 1; i < std::min(header + 3, sample.rows.size()); ++i) {
    const SampleRow& row = sample.rows[i];
    if (row.is_rule) return i;
    if (sample.looks_like_data(row) && !is_row_of_units(sample, row)) break;
    if (sample.rows[header].is_comment && !row.is_comment) break;
  }
  return std::nullopt;
}

std::size_t below_titles(const Sample& sample) {
  const auto is_title = [&](const SampleRow& row) {
    return row.is_comment || (row.width() == 1 && sample.width > 1 && row.cells[0] == CellKind::kText);
  };
  return std::ranges::find_if_not(sample.rows, is_title) - sample.rows.begin();
}

std::vector<const SampleRow*> full_rows(const Reading& reading) {
  std::vector<const SampleRow*> rows;
  for (const SampleRow& row : reading.body_rows()) {
    if (!row.is_comment && reading.sample.has_usual_width(row)) rows.push_back(&row);
  }
  return rows;
}

std::optional<double> row_number(std::string_view cell) {
  if (cell.starts_with('"')) cell = cell.substr(1, cell.size() - 2);
  return std::ranges::all_of(cell, is_digit) ? text::to_number(cell) : std::nullopt;
}

/// Row names differ from each other, and are either all texts or all whole numbers. A decimal comma or a
/// thousands separator also gives a row one cell too many, but then no number has a point, or the first cells
/// seldom rise.
bool has_bare_row_names(const Reading& reading, std::span<const SampleRow* const> rows) {
  std::set<std::string_view> distinct;
  std::vector<double> numbers;
  std::size_t texts = 0;
  for (const SampleRow* row : rows) {
    distinct.insert(row->first_cell);
    if (const auto number = row_number(row->first_cell)) numbers.push_back(*number);
    texts += row->cells[0] == CellKind::kText ? 1 : 0;
  }
  if (rows.size() < 2 || distinct.size() < rows.size()) return false;
  const auto has_point = [](const SampleRow* row) {
    return std::find(row->begin, row->next, '.') != row->next;
  };
  if (reading.sample.separator == ',' && std::ranges::none_of(rows, has_point)) return false;
  if (numbers.size() < rows.size()) return texts == rows.size();
  if (reading.sample.width > 2) return reading.sample.separator != ',' || std::ranges::is_sorted(numbers);
  const auto is_one_number = [](const SampleRow* row) {
    return spells_number({row->begin, find_line_end(row->begin)}, ',');
  };
  return reading.rows_are_numbered() && !std::ranges::all_of(rows, is_one_number);
}

/// R quotes a number only if it is a row's name, while other programs quote all numbers or none.
bool quotes_only_first_number(const Sample& sample, const SampleRow& row) {
  RowSplitter cells(sample.separator);
  if (!row_number(row.first_cell) || cells.split(row.begin, row.next) != RowSplitter::Outcome::kRow)
    return false;
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (spells_number(without_padding(cells[i]), '.') || spells_number(without_padding(cells[i]), ','))
      return true;
  }
  return false;
}

HeaderFit header_fit(const Reading& reading, const SampleRow& header) {
  const std::size_t width = reading.sample.width;
  if (header.width() == width) return HeaderFit::kExact;
  if (header.width() == width + 1 && header.ends_empty) return HeaderFit::kSpareLast;
  if (header.width() + 1 != width) return HeaderFit::kWrong;
  const std::vector<const SampleRow*> rows = full_rows(reading);
  const bool are_quoted = header.starts_quoted() && std::ranges::all_of(rows, &SampleRow::starts_quoted);
  const auto is_row_name = [&](const SampleRow* row) {
    return quotes_only_first_number(reading.sample, *row);
  };
  if (are_quoted && std::ranges::all_of(rows, is_row_name)) return HeaderFit::kLacksFirst;
  if (std::ranges::all_of(rows, &SampleRow::ends_empty)) return HeaderFit::kLacksLast;
  return are_quoted || has_bare_row_names(reading, rows) ? HeaderFit::kLacksFirst : HeaderFit::kWrong;
}

/// A file of nothing but # lines may be a header with no rows. Only a line's own cells can give the width.
void take_width_from_comments(Sample& sample) {
  if (sample.unreadable != nullptr || !std::ranges::all_of(sample.rows, &SampleRow::is_comment)) return;
  int most_wanted = 0;
  for (const SampleRow& row : sample.rows) {
    if (row.is_rule || row.wanted_names < most_wanted) continue;
    most_wanted = row.wanted_names;
    sample.width = row.width();
  }
  sample.is_numeric.assign(sample.width, false);
}

}  // namespace

Reading::Reading(Sample sample_to_read, bool has_header) : sample(std::move(sample_to_read)) {
  if (has_header) {
    take_width_from_comments(sample);
    header = find_header(sample);
  }
  if (!header) {
    body = below_titles(sample);
    return;
  }
  rival_header = find_rival(sample, *header);
  body = *header + 1;
  if (const auto rule = find_rule(sample, *header)) {
    body = *rule + 1;
  } else if (!sample.rows[*header].is_comment && body < sample.rows.size() &&
             is_row_of_units(sample, sample.rows[body])) {
    units = body++;
  }
  fit = header_fit(*this, sample.rows[*header]);
}

bool Reading::rows_are_numbered() const {
  double expected = 0;
  const auto is_next = [&](const SampleRow* row) { return row_number(row->first_cell) == ++expected; };
  return std::ranges::all_of(full_rows(*this), is_next) && expected > 1;
}

}  // namespace bellfit::table
