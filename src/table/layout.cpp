#include "table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "bellfit/errors.hpp"
#include "table/decimal_mark.hpp"
#include "table/escape.hpp"
#include "table/row_splitter.hpp"
#include "table/sample.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

/// A sample and the part that each of its rows would play.
struct Reading {
  Sample sample;
  std::optional<std::size_t> header;
  std::size_t body = 0;  ///< the first row below the titles, the header and its units

  std::span<const SampleRow> body_rows() const { return std::span(sample.rows).subspan(body); }
};

std::size_t first_data_row(const Sample& sample) {
  const auto is_data = [&](const SampleRow& row) { return sample.looks_like_data(row); };
  return std::ranges::find_if(sample.rows, is_data) - sample.rows.begin();
}

bool could_be_header(const Sample& sample, const SampleRow& row, bool has_data) {
  if (row.is_rule || row.count(CellKind::kText) + row.wanted_names == 0) return false;
  if (!sample.has_usual_width(row)) {
    return !row.is_comment && row.width() > 1 && row.count(CellKind::kText) > row.count(CellKind::kNumber);
  }
  return !has_data || row.wanted_names > 0 || sample.in_numeric_columns(row, CellKind::kText) > 0;
}

/// Higher is likelier. Of equal rows the first is the header, so that a doubtful row is read, and refused,
/// as data. Of equal comments it is the last.
auto header_rank(const Sample& sample, std::size_t position, bool has_data) {
  const SampleRow& row = sample.rows[position];
  const bool near_usual_width = row.width() + 1 >= sample.width && row.width() <= sample.width + 1;
  const std::size_t names = has_data ? sample.in_numeric_columns(row, CellKind::kText)
                                     : std::min<std::size_t>(row.count(CellKind::kText), 2);
  return std::tuple(row.wanted_names, !row.is_comment && near_usual_width, sample.has_usual_width(row), names,
                    has_data ? row.paragraph : 0, row.is_comment ? position : 0);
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

std::optional<std::size_t> find_header(const Sample& sample) {
  const std::size_t data = first_data_row(sample);
  const bool has_data = data < sample.rows.size();
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < data; ++i) {
    if (!could_be_header(sample, sample.rows[i], has_data)) continue;
    if (!best || header_rank(sample, i, has_data) > header_rank(sample, *best, has_data)) best = i;
  }
  if (best && sample.rows[*best].wanted_names > 0) return best;
  if (const auto lower = header_below_settings(sample, data)) return lower;
  // Names such as 2019 or pandas' 0 and 1 look like data, unless the user asks for them.
  if (!best && has_data && sample.rows[data].wanted_names > 0) return data;
  return best;
}

/// Steps over a row of dashes and the units above it.
std::size_t below_header(const Sample& sample, std::size_t header) {
  for (std::size_t i = header + 1; i < std::min(header + 3, sample.rows.size()); ++i) {
    if (sample.rows[i].is_rule) return i + 1;
    if (sample.looks_like_data(sample.rows[i])) break;
  }
  return header + 1;
}

std::size_t below_titles(const Sample& sample) {
  const auto is_title = [&](const SampleRow& row) {
    return row.is_comment || (row.width() == 1 && sample.width > 1 && row.cells[0] == CellKind::kText);
  };
  return std::ranges::find_if_not(sample.rows, is_title) - sample.rows.begin();
}

Reading read_sample(Sample sample, bool has_header) {
  const auto header = has_header ? find_header(sample) : std::nullopt;
  const std::size_t body = header ? below_header(sample, *header) : below_titles(sample);
  return {std::move(sample), header, body};
}

template <typename Test>
bool holds_for_all_full_rows(const Reading& reading, const Test& test) {
  return std::ranges::all_of(reading.body_rows(), [&](const SampleRow& row) {
    return row.is_comment || !reading.sample.has_usual_width(row) || test(row);
  });
}

enum class HeaderFit { kExact, kLacksFirst, kLacksLast, kSpareLast, kWrong };

HeaderFit header_fit(const Reading& reading) {
  if (!reading.header) return HeaderFit::kWrong;
  const SampleRow& header = reading.sample.rows[*reading.header];
  const std::size_t width = reading.sample.width;
  if (header.width() == width) return HeaderFit::kExact;
  if (header.width() == width + 1 && header.ends_empty) return HeaderFit::kSpareLast;
  if (header.width() + 1 != width) return HeaderFit::kWrong;
  if (holds_for_all_full_rows(reading, [](const SampleRow& row) { return row.ends_empty; })) {
    return HeaderFit::kLacksLast;
  }
  // R's write.table quotes the names of the rows and gives them no heading.
  const auto starts_quoted = [](const SampleRow& row) { return row.starts_quoted; };
  const bool has_row_names = header.starts_quoted && holds_for_all_full_rows(reading, starts_quoted);
  return has_row_names ? HeaderFit::kLacksFirst : HeaderFit::kWrong;
}

/// Higher is likelier: first of all, the header and most rows must agree.
auto separator_rank(const Reading& reading, bool has_header) {
  const Sample& sample = reading.sample;
  std::size_t agreeing = 0;
  std::size_t disagreeing = 0;
  std::size_t numbers = 0;
  std::size_t texts = 0;
  for (const SampleRow& row : reading.body_rows()) {
    if (row.is_comment) continue;
    if (!sample.has_usual_width(row)) {
      const bool is_remark = row.width() == 1 && row.cells[0] == CellKind::kText;
      disagreeing += is_remark ? 0 : 1;
      continue;
    }
    ++agreeing;
    numbers += row.count(CellKind::kNumber);
    texts += row.count(CellKind::kText);
  }
  const bool header_fits = !has_header || header_fit(reading) != HeaderFit::kWrong;
  const bool has_numbers = sample.separator == kNoSeparator ? numbers > texts : numbers > 0;
  const int wanted_names = reading.header ? sample.rows[*reading.header].wanted_names : 0;
  const bool is_punctuation = sample.separator != kRunsOfSpaces && sample.separator != kNoSeparator;
  return std::tuple(header_fits && has_numbers && agreeing >= disagreeing, wanted_names,
                    has_numbers && texts == 0, header_fits && sample.width > 1, is_punctuation, numbers);
}

Reading best_reading(std::string_view head, const TableDialect& dialect,
                     std::span<const std::string> wanted_names) {
  const auto read_with = [&](char separator) {
    return read_sample(Sample(head, separator, wanted_names), dialect.header);
  };
  if (dialect.separator) {
    Reading given = read_with(*dialect.separator);
    if (given.sample.width > 0) return given;
    given = read_with(kNoSeparator);  // one column, which the separator must still not split
    given.sample.separator = *dialect.separator;
    return given;
  }
  std::optional<Reading> best;
  for (const char separator : {'\t', ';', ',', kRunsOfSpaces, kNoSeparator}) {
    if (head.find(separator) == std::string_view::npos && separator != kNoSeparator &&
        separator != kRunsOfSpaces) {
      continue;
    }
    Reading reading = read_with(separator);
    if (reading.sample.width == 0 && separator != kNoSeparator) continue;
    if (separator == dialect.decimal && !dialect.header) continue;
    if (!best || separator_rank(reading, dialect.header) > separator_rank(*best, dialect.header)) {
      best = std::move(reading);
    }
  }
  return std::move(best).value();
}

class LayoutBuilder {
 public:
  LayoutBuilder(std::string_view head, const Reading& reading, std::string_view label)
      : head_(head), reading_(reading), sample_(reading.sample), label_(label) {}

  Layout build(const TableDialect& dialect, std::span<const std::string> wanted_names) {
    refuse_if_no_table(dialect.header);
    layout_.syntax = {sample_.separator, '.', dialect.raw_text};
    if (reading_.header) {
      read_header(*reading_.header);
    } else {
      for (std::size_t i = 0; i < sample_.width; ++i) layout_.names.push_back(default_column_name(i));
    }
    if (reading_.body > 0) layout_.data_offset = sample_.rows[reading_.body - 1].next - head_.data();
    layout_.first_column_is_text = !sample_.is_numeric[0] && sample_.width > 1;
    note_titles(reading_.header.value_or(reading_.body));
    choose_decimal(dialect, wanted_names);
    return std::move(layout_);
  }

 private:
  std::int64_t line_of(const char* at) const {
    return 1 + count_line_ends(head_.substr(0, at - head_.data()));
  }
  static std::string line_text(const char* at) { return excerpt({at, find_line_end(at)}); }

  void refuse_if_no_table(bool has_header) const {
    const bool lacks_header = has_header && !reading_.header;
    if (!lacks_header && sample_.width > 0) return;
    if (sample_.unreadable != nullptr) {
      throw InputError(fmt::format("{}, line {}: {} has a stray quote or more than {} cells", label_,
                                   line_of(sample_.unreadable), line_text(sample_.unreadable),
                                   kMaxTableColumns));
    }
    if (sample_.width == 0) throw InputError(fmt::format("{} is empty: it has no rows", label_));
    const char* const first = sample_.rows[std::min(reading_.body, sample_.rows.size() - 1)].begin;
    throw InputError(fmt::format(
        "{}, line {}: {} looks like data, and no line above it has {}. If the table has no header, use "
        "--no-header and name the columns @1, @2, ...",
        label_, line_of(first), line_text(first), counted(sample_.width, "name")));
  }

  void read_header(std::size_t position) {
    const SampleRow& header = sample_.rows[position];
    layout_.header_line = line_of(header.begin);
    RowSplitter cells(sample_.separator);
    if (cells.split(header.begin, header.next) != RowSplitter::Outcome::kRow) {
      throw InputError(fmt::format("{}, line {}: the header has a stray quote", label_, layout_.header_line));
    }
    std::string scratch;
    std::vector<std::string>& names = layout_.names;
    for (std::size_t i = 0; i < cells.size(); ++i)
      names.emplace_back(cell_text(cells[i], layout_.syntax, scratch));
    const HeaderFit fit = header_fit(reading_);
    if (fit == HeaderFit::kLacksFirst) names.emplace(names.begin());
    if (fit == HeaderFit::kLacksLast) names.emplace_back();
    if (fit == HeaderFit::kSpareLast) names.pop_back();
    if (!header.is_comment && sample_.in_numeric_columns(header, CellKind::kNumber) > 0) {
      layout_.notes.push_back(
          fmt::format("{}: took line {}, {}, as the header; if it is data, use --no-header", label_,
                      layout_.header_line, line_text(header.begin)));
    }
  }

  void note_titles(std::size_t table_start) {
    const auto above = std::span(sample_.rows).first(table_start);
    const auto is_title = [](const SampleRow& row) { return !row.is_comment; };
    const auto first = std::ranges::find_if(above, is_title);
    const char* title = first == above.end() ? nullptr : first->begin;
    if (sample_.unreadable != nullptr && sample_.unreadable < head_.data() + layout_.data_offset) {
      title = title == nullptr ? sample_.unreadable : std::min(title, sample_.unreadable);
    }
    if (title == nullptr) return;
    layout_.notes.push_back(fmt::format("{}: skipped the titles above the table, starting with line {}, {}",
                                        label_, line_of(title), line_text(title)));
  }

  void choose_decimal(const TableDialect& dialect, std::span<const std::string> wanted_names) {
    if (dialect.decimal || sample_.separator == ',') {
      layout_.syntax.decimal = dialect.decimal.value_or('.');
      return;
    }
    std::vector<bool> is_wanted(layout_.names.size());
    std::transform(layout_.names.begin(), layout_.names.end(), is_wanted.begin(),
                   [&](const std::string& name) {
                     return std::ranges::any_of(wanted_names, [&](const std::string& wanted) {
                       return text::equal_ignoring_case(without_padding(name), wanted);
                     });
                   });
    const DecimalMark decimal =
        detect_decimal_mark(head_.substr(layout_.data_offset), sample_.separator, is_wanted);
    layout_.syntax.decimal = decimal.mark;
    if (decimal.mark == ',' && sample_.separator == kNoSeparator) {
      layout_.notes.push_back(
          fmt::format("{}: read as one column with decimal commas (--decimal , confirms that); if the commas "
                      "separate columns, each needs a name in the header",
                      label_));
    }
    layout_.point_is_doubtful = decimal.is_doubtful && sample_.separator == ';';
  }

  std::string_view head_;
  const Reading& reading_;
  const Sample& sample_;
  std::string_view label_;
  Layout layout_;
};

void check_dialect(const TableDialect& dialect) {
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',') {
    throw InputError("--decimal must be '.' or ','");
  }
  if (const auto c = dialect.separator; c && (is_line_end(*c) || is_digit(*c) || *c == '"' || *c == '.')) {
    throw InputError("--separator cannot be a digit, a point, a quote or a line end");
  }
}

}  // namespace

Layout detect_layout(std::string_view head, const TableDialect& dialect,
                     std::span<const std::string> wanted_names, std::string_view label) {
  check_dialect(dialect);
  const Reading reading = best_reading(head, dialect, wanted_names);
  return LayoutBuilder(head, reading, label).build(dialect, wanted_names);
}

std::string default_column_name(std::size_t position) { return fmt::format("column{}", position + 1); }

}  // namespace bellfit::table
