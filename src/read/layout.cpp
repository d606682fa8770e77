#include "read/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <tuple>

#include "bellfit/errors.hpp"
#include "read/catalogue_headers.hpp"
#include "read/decimal_mark.hpp"
#include "read/header.hpp"
#include "read/row_splitter.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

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
  const bool header_fits = !has_header || reading.fit != HeaderFit::kWrong;
  const bool has_numbers = sample.separator == kNoSeparator ? numbers > texts : numbers > 0;
  const int wanted_names = reading.header ? sample.rows[*reading.header].wanted_names : 0;
  const bool is_punctuation = sample.separator != kRunsOfSpaces && sample.separator != kNoSeparator;
  return std::tuple(header_fits && has_numbers && agreeing >= disagreeing, wanted_names,
                    has_numbers && texts == 0, header_fits && sample.width > 1, is_punctuation, numbers);
}

Reading best_reading(std::string_view head, const TableDialect& dialect, const Hints& hints) {
  const auto read_with = [&](char separator) {
    return Reading(Sample(head, separator, hints), dialect.header);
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

bool can_separate(char c) { return !is_line_end(c) && !is_digit(c) && c != '"' && c != '.'; }

/// Takes off Excel's first line `sep=X`, if there is one, and returns the X.
std::optional<char> take_named_separator(std::string_view& head) {
  constexpr std::string_view kKey = "sep=";
  if (head.empty()) return std::nullopt;
  std::string_view rest = head;
  std::string_view line = take_line(rest);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() <= kKey.size() || !text::equal_ignoring_case(line.substr(0, kKey.size()), kKey))
    return std::nullopt;
  const char separator = line[kKey.size()];
  const std::string allowed_behind{separator, '"', ' '};
  if (!can_separate(separator) ||
      line.find_first_not_of(allowed_behind, kKey.size()) != std::string_view::npos)
    return std::nullopt;
  head = rest;
  return separator;
}

/// Numbered # lines are the header, unless a plain line is, or another # line that has a wanted name.
bool is_headed_by(const NumberedHeader& numbered, const Reading& reading) {
  if (numbered.lines.size() == 1 && reading.sample.width > 1 && !reading.body_rows().empty()) return false;
  if (!reading.header) return true;
  const SampleRow& other = reading.sample.rows[*reading.header];
  return other.is_comment && (numbered.holds(other.begin) || other.wanted_names == 0);
}

class LayoutBuilder {
 public:
  LayoutBuilder(std::string_view head, std::int64_t first_line, TableDialect dialect,
                std::span<const std::string> wanted_names, std::string_view label)
      : head_(head),
        first_line_(first_line),
        dialect_(std::move(dialect)),
        hints_{wanted_names, {}},
        label_(label) {
    for (const std::string& spelling : dialect_.missing) hints_.missing.add(spelling);
    layout_.missing = {hints_.missing};
  }

  Layout build() {
    std::string_view table = head_;
    if (const auto named = take_named_separator(table); !dialect_.separator) dialect_.separator = named;
    const auto ipac = dialect_.header && !dialect_.separator ? read_ipac_header(table) : std::nullopt;
    if (ipac) {
      take_ipac_header(*ipac);
    } else {
      read_separated(table);
    }
    return std::move(layout_);
  }

 private:
  std::int64_t line_of(const char* at) const {
    return first_line_ + count_line_ends(head_.substr(0, at - head_.data()));
  }
  static std::string line_text(const char* at) { return text::excerpt({at, find_line_end(at)}); }
  std::string row_text(const SampleRow& row) const {
    const std::size_t mark = head_.rfind('#', row.begin - head_.data() - 1);
    return line_text(row.is_comment ? head_.data() + mark : row.begin);
  }
  void note(std::string_view text) { layout_.notes.push_back(fmt::format("{}: {}", label_, text)); }

  void take_ipac_header(const IpacHeader& header) {
    layout_.syntax = {kRunsOfSpaces, dialect_.decimal.value_or('.'), dialect_.raw_text, header.cell_ends};
    layout_.names = header.names;
    layout_.header_line = line_of(header.names_line);
    layout_.data_offset = header.end - head_.data();
    layout_.first_column_is_text = true;
    layout_.missing.resize(header.names.size(), hints_.missing);
    for (std::size_t i = 0; i < header.nulls.size(); ++i) layout_.missing[i].add(header.nulls[i]);
  }

  void read_separated(std::string_view table) {
    Reading reading = best_reading(table, dialect_, hints_);
    const auto numbered = dialect_.header ? read_numbered_header(table) : std::nullopt;
    if (numbered && is_headed_by(*numbered, reading)) {
      dialect_.header = false;
      reading = best_reading(table, dialect_, hints_);
      take_numbered_header(*numbered, reading.sample);
    } else {
      refuse_if_no_table(reading);
      reading.header ? take_header(reading) : number_columns(reading.sample.width);
    }
    const Sample& sample = reading.sample;
    layout_.syntax = {sample.separator, '.', dialect_.raw_text};
    layout_.data_offset =
        (reading.body > 0 ? sample.rows[reading.body - 1].next : table.data()) - head_.data();
    layout_.first_column_is_text = sample.width > 1 && !sample.is_numeric[0];
    note_titles(sample, reading.header.value_or(reading.body));
    choose_decimal(sample.separator);
  }

  void number_columns(std::size_t width) {
    for (std::size_t i = 0; i < width; ++i) layout_.names.push_back(default_column_name(i));
  }

  void take_numbered_header(const NumberedHeader& header, const Sample& sample) {
    const NumberedHeader::Line& last = header.lines.back();
    if (sample.width > 0 && sample.width < last.number) {
      throw InputError(fmt::format(
          "{}, line {}: {} names column {}, but the rows have {}. If these lines are no header, use "
          "--no-header "
          "and name the columns @1, @2, ...",
          label_, line_of(last.begin), line_text(last.begin), last.number,
          text::counted(sample.width, "cell")));
    }
    layout_.names = header.names(std::max(sample.width, last.number));
    layout_.header_line = line_of(header.lines[0].begin);
    layout_.has_comment_header = true;
    note(fmt::format("took the names from the numbered # lines, starting with line {}, {}",
                     layout_.header_line, line_text(header.lines[0].begin)));
  }

  void refuse_if_no_table(const Reading& reading) const {
    const Sample& sample = reading.sample;
    const bool lacks_header = dialect_.header && !reading.header;
    if (!lacks_header && sample.width > 0) return;
    if (sample.unreadable != nullptr) {
      throw InputError(fmt::format("{}, line {}: {} has a stray quote or more than {} cells", label_,
                                   line_of(sample.unreadable), line_text(sample.unreadable),
                                   kMaxTableColumns));
    }
    if (sample.width == 0) throw InputError(fmt::format("{} is empty: it has no rows", label_));
    const char* const first = sample.rows[std::min(reading.body, sample.rows.size() - 1)].begin;
    throw InputError(fmt::format(
        "{}, line {}: {} looks like data, and no line above it has {}. Name the columns with -c or the "
        "--separator, or if the table has no header, use --no-header and name the columns @1, @2, ...",
        label_, line_of(first), line_text(first), text::counted(sample.width, "name")));
  }

  void take_header(const Reading& reading) {
    const SampleRow& header = reading.sample.rows[*reading.header];
    layout_.header_line = line_of(header.begin);
    if (reading.rival_header) refuse_rivals(header, reading.sample.rows[*reading.rival_header]);
    RowSplitter cells(reading.sample.separator);
    if (cells.split(header.begin, header.next) != RowSplitter::Outcome::kRow) {
      throw InputError(fmt::format("{}, line {}: the header has a stray quote", label_, layout_.header_line));
    }
    std::string scratch;
    std::vector<std::string>& names = layout_.names;
    for (std::size_t i = 0; i < cells.size(); ++i)
      names.emplace_back(cell_text(cells[i], {.raw_text = dialect_.raw_text}, scratch));
    if (reading.fit == HeaderFit::kLacksFirst) names.emplace(names.begin());
    if (reading.fit == HeaderFit::kLacksLast) names.emplace_back();
    if (reading.fit == HeaderFit::kSpareLast) names.pop_back();
    layout_.has_comment_header = header.is_comment;
    if (reading.units) layout_.units = reading.sample.texts_of(reading.sample.rows[*reading.units]);
    layout_.rows_end_with_separator = reading.fit == HeaderFit::kLacksLast;
    note_doubts(reading, header);
  }

  [[noreturn]] void refuse_rivals(const SampleRow& one, const SampleRow& other) const {
    throw InputError(fmt::format(
        "{}: both line {}, {}, and line {}, {}, could be the header. Take the # off the one that is, or use "
        "--no-header and name the columns @1, @2, ...",
        label_, line_of(other.begin), row_text(other), line_of(one.begin), row_text(one)));
  }

  void note_doubts(const Reading& reading, const SampleRow& header) {
    const std::string taken =
        fmt::format("took line {}, {}, as the header", layout_.header_line, row_text(header));
    if (header.is_comment) {
      note(taken + "; if it is a remark, use --no-header");
    } else if (reading.fit != HeaderFit::kLacksFirst &&
               reading.sample.in_numeric_columns(header, CellKind::kNumber) > 0) {
      note(taken + "; if it is data, use --no-header");
    }
    if (reading.units) {
      const SampleRow& units = reading.sample.rows[*reading.units];
      note(fmt::format("skipped line {}, {}, as a row of units", line_of(units.begin), row_text(units)));
    }
    if (reading.fit == HeaderFit::kLacksFirst && !header.starts_quoted())
      note("the header has one name too few, so the first column is taken to be R's row names");
    if (reading.fit == HeaderFit::kLacksLast && reading.rows_are_numbered()) {
      note(fmt::format(
          "{} is taken to name the first column, which counts the rows. If that holds R's row names, "
          "and the last column is empty, give the first a name of its own",
          text::excerpt(layout_.names[0])));
    }
  }

  void note_titles(const Sample& sample, std::size_t table_start) {
    const auto above = std::span(sample.rows).first(table_start);
    const auto is_title = [](const SampleRow& row) { return !row.is_comment; };
    const auto first = std::ranges::find_if(above, is_title);
    const char* title = first == above.end() ? nullptr : first->begin;
    if (sample.unreadable != nullptr && sample.unreadable < head_.data() + layout_.data_offset) {
      title = title == nullptr ? sample.unreadable : std::min(title, sample.unreadable);
    }
    if (title == nullptr) return;
    layout_.notes.push_back(fmt::format("{}: skipped the titles above the table, starting with line {}, {}",
                                        label_, line_of(title), line_text(title)));
  }

  void choose_decimal(char separator) {
    if (dialect_.decimal || separator == ',') {
      layout_.syntax.decimal = dialect_.decimal.value_or('.');
      return;
    }
    std::vector<bool> is_wanted(layout_.names.size());
    std::transform(layout_.names.begin(), layout_.names.end(), is_wanted.begin(),
                   [&](const std::string& name) {
                     return std::ranges::any_of(hints_.wanted_names, [&](const std::string& wanted) {
                       return text::equal_ignoring_case(without_padding(name), wanted);
                     });
                   });
    const DecimalMark decimal =
        detect_decimal_mark(head_.substr(layout_.data_offset), separator, is_wanted, hints_.missing);
    layout_.syntax.decimal = decimal.mark;
    if (decimal.mark == ',' && separator == kNoSeparator) {
      layout_.notes.push_back(
          fmt::format("{}: read as one column with decimal commas (--decimal , confirms that); if the commas "
                      "separate columns, each needs a name in the header",
                      label_));
    }
    layout_.point_is_doubtful = decimal.is_doubtful && separator == ';';
  }

  std::string_view head_;
  std::int64_t first_line_;
  TableDialect dialect_;
  Hints hints_;
  std::string_view label_;
  Layout layout_;
};

void check_dialect(const TableDialect& dialect) {
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',') {
    throw InputError("--decimal must be '.' or ','");
  }
  if (dialect.separator && !can_separate(*dialect.separator)) {
    throw InputError("--separator cannot be a digit, a point, a quote or a line end");
  }
}

}  // namespace

Layout detect_layout(std::string_view head, std::int64_t first_line, const TableDialect& dialect,
                     std::span<const std::string> wanted_names, std::string_view label) {
  check_dialect(dialect);
  return LayoutBuilder(head, first_line, dialect, wanted_names, label).build();
}

std::string default_column_name(std::size_t position) { return fmt::format("column{}", position + 1); }

}  // namespace bellfit::table
