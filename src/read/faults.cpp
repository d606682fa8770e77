#include "read/faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "read/row_splitter.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

bool is_digits_with_marks(std::string_view text) {
  return std::ranges::any_of(text, is_digit) &&
         text.find_first_not_of("0123456789+-.,' _\xc2\xa0\xe2\x80\xaf") == std::string_view::npos &&
         text.find_first_of("+-", 1) == std::string_view::npos;
}

std::string number_advice(std::string_view text, std::string_view name, const Layout& layout) {
  const char other_mark = layout.syntax.decimal == '.' ? ',' : '.';
  if (text == name) return "The header seems to be repeated here; remove this line";
  if (spells_number(text, other_mark) && !spells_number(text, layout.syntax.decimal)) {
    return fmt::format("If '{0}' is the decimal mark, use --decimal {0}{1}", other_mark,
                       could_be_thousands(text, other_mark)
                           ? " but if it separates thousands, export the table without it"
                           : " and keep to one mark in the table");
  }
  if (is_digits_with_marks(text)) return "If it has thousands separators, export the table without them";
  return "Correct it, leave the cell empty, or name its spelling with --missing; a line that is no data "
         "needs a "
         "# and a space in front";
}

std::string describe_width(const RowSplitter& cells, const Layout& layout) {
  const std::size_t width = layout.names.size();
  std::string_view advice = "Complete or remove the row, or name the right --separator";
  if (!layout.syntax.cell_ends.empty()) {
    advice = "Complete the row, with blanks up to the header's last |, or remove it";
  } else if (cells.size() > width) {
    advice = layout.syntax.separator == ','
                 ? "A cell with a comma needs quotes; for decimal commas or thousands separators, export the "
                   "table again with decimal points or with semicolons"
                 : "A cell that holds the separator needs quotes; otherwise name the right --separator";
  }
  const std::string reference =
      layout.header_line > 0 ? fmt::format("the header in line {}", layout.header_line) : "the table";
  return fmt::format(": {} has {} but {} has {}. {}", text::excerpt(cells.text()),
                     text::counted(cells.size(), "cell"), reference, width, advice);
}

}  // namespace

std::string describe_fault(const Fault& fault, std::string_view row, const Layout& layout) {
  const std::string line = text::excerpt({row.data(), find_line_end(row.data())});
  RowSplitter cells(layout.syntax);
  cells.split(row.data(), row.data() + row.size());
  switch (fault.kind) {
    case Fault::Kind::kOpenQuote:
      return fmt::format(
          ": a quote in {} is never closed, or not within the limit on a row; close or remove it", line);
    case Fault::Kind::kTextAfterQuote:
      return fmt::format(
          ": a quoted cell in {} is not closed, or text follows its closing quote. A quote inside a quoted "
          "cell is written twice, as R does with qmethod=\"double\"",
          line);
    case Fault::Kind::kTooManyCells:
      return fmt::format(": a row may have at most {} cells", kMaxTableColumns);
    case Fault::Kind::kMisaligned:
      return fmt::format(": {} has text under a | of the header, or behind the last; line the cells up",
                         line);
    case Fault::Kind::kUnnamedCell:
      return fmt::format(
          ": {} has {} but the header in line {} names {}. Add a name for the first column if it holds R's "
          "row "
          "names, and otherwise for the last",
          line, text::counted(cells.size(), "cell"), layout.header_line, cells.size() - 1);
    case Fault::Kind::kSecondHeader:
      return fmt::format(
          ": {} is a second header, with the columns in another order. Give each table its own file, "
          "and name them all",
          line);
    case Fault::Kind::kWrongWidth:
      return describe_width(cells, layout);
    case Fault::Kind::kNoNumber:
      break;
  }
  std::string scratch;
  const std::string_view text = cell_text(cells[fault.column], layout.syntax, scratch);
  if (layout.point_is_doubtful && could_be_thousands(without_padding(text), '.')) {
    return fmt::format(
        ", {}: {} is ambiguous. If the point is the decimal mark, use --decimal . but if it separates "
        "thousands, export the table without it",
        describe_column(layout, fault.column), text::excerpt(text));
  }
  return fmt::format(", {}: {} is not a finite number. {}", describe_column(layout, fault.column),
                     text::excerpt(text), number_advice(text, layout.names[fault.column], layout));
}

std::string describe_column(const Layout& layout, std::size_t column) {
  if (!layout.has_names() || layout.names[column].empty()) return fmt::format("column @{}", column + 1);
  return fmt::format("column {}", text::excerpt(layout.names[column]));
}

}  // namespace bellfit::table
