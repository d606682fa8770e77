#include "write/parquet_rows.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <deque>

#include "bellfit/errors.hpp"
#include "read/arrow_column.hpp"
#include "read/cells.hpp"
#include "read/foreign_formats.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"
#include "write/row_visitor.hpp"

namespace bellfit::table {
namespace {

constexpr std::size_t kCellsInRowGroup = std::size_t{1} << 23;
/// The results' numbers that count something.
constexpr std::array<std::string_view, 11> kCounters{"set",         "events", "iterations", "components",
                                                     "ndf",         "ok",     "at_limit",   "failed",
                                                     "boot_failed", "toys",   "toys_failed"};

bool is_whole_or_missing(double value) {
  return std::isnan(value) || (value == std::floor(value) && std::abs(value) < 0x1p53);
}

ColumnType type_for(const ParquetRows::Gathered& column) {
  if (column.texts.size() > 0) return type_of(column.texts);
  const bool counts = std::ranges::count(kCounters, column.name) > 0 &&
                      std::ranges::all_of(column.numbers, is_whole_or_missing);
  return counts ? ColumnType::kWhole : ColumnType::kReal;
}

/// One column as Arrow lays it out, with all the memory that its structs point to.
struct Exported {
  std::string name;
  std::vector<std::uint8_t> validity;
  std::vector<double> reals;
  std::vector<std::int64_t> wholes;  ///< or the texts' offsets
  std::string bytes;                 ///< of the texts, or the flags' bits
  std::array<const void*, 3> buffers{};
  ArrowSchema schema{};
  ArrowArray array{};

  Exported(const ParquetRows::Gathered& column, ColumnType type, std::size_t rows)
      : name(column.name), validity(rows / 8 + 1), wholes(type == ColumnType::kText ? 1 : 0) {
    for (std::size_t row = 0; row < rows; ++row) {
      const bool is_valid = type == ColumnType::kFlag ? add_flag(column.texts[row], row)
                            : column.numbers.empty()  ? add(column.texts[row], type)
                                                      : add(column.numbers[row], type);
      validity[row / 8] |= is_valid ? 1 << row % 8 : 0;
      array.null_count += is_valid ? 0 : 1;
    }
    // These are in the order of ColumnType.
    constexpr std::array kFormats{"l", "g", "b", "U"};
    const std::array<const void*, 4> values{wholes.data(), reals.data(), bytes.data(), wholes.data()};
    buffers = {validity.data(), values[static_cast<int>(type)], bytes.data()};
    schema.format = kFormats[static_cast<int>(type)];
    schema.name = name.c_str();
    schema.flags = ARROW_FLAG_NULLABLE;
    schema.release = [](ArrowSchema* own) { own->release = nullptr; };
    array.length = static_cast<std::int64_t>(rows);
    array.n_buffers = type == ColumnType::kText ? 3 : 2;
    array.buffers = buffers.data();
    array.release = [](ArrowArray* own) { own->release = nullptr; };
  }

  /// These say whether the cell has a value.
  bool add(double number, ColumnType type) {
    if (type == ColumnType::kWhole && !is_whole_or_missing(number)) refuse(fmt::format("{}", number));
    type == ColumnType::kReal ? reals.push_back(number)
                              : wholes.push_back(std::isnan(number) ? 0 : static_cast<std::int64_t>(number));
    return !std::isnan(number);
  }
  bool add(std::string_view cell, ColumnType type) {
    if (type == ColumnType::kText) {
      wholes.push_back(std::ssize(bytes += cell));
      return !cell.empty();
    }
    if (const auto whole = type == ColumnType::kWhole ? whole_in(cell) : std::nullopt)
      return wholes.push_back(*whole), true;
    const std::optional<double> real = real_in(cell);
    if (!real) refuse(cell);
    return add(*real, type);
  }
  bool add_flag(std::string_view cell, std::size_t row) {
    const std::optional<bool> flag = flag_in(cell);
    if (!flag && !is_missing(cell)) refuse(cell);
    bytes.resize(row / 8 + 1);
    bytes.back() = static_cast<char>(bytes.back() | (flag == true ? 1 << row % 8 : 0));
    return flag.has_value();
  }

  [[noreturn]] void refuse(std::string_view cell) const {
    throw InputError(fmt::format(
        "a column of Parquet has one type, but {} has {} after many cells of another; write CSV instead",
        text::excerpt(name), text::excerpt(cell)));
  }
};

/// The schema and the array of a struct each keep the columns alive until they are released.
struct ExportedBatch {
  std::deque<Exported> columns;
  std::vector<ArrowSchema*> schemas;
  std::vector<ArrowArray*> arrays;
  const void* no_validity = nullptr;

  template <class Struct>
  static void release(Struct* own) {
    delete static_cast<std::shared_ptr<ExportedBatch>*>(own->private_data);
    own->release = nullptr;
  }
};

}  // namespace

bool is_parquet_output(const std::string& path) {
  constexpr std::string_view kEnding = ".parquet";
  if (path.size() < kEnding.size() ||
      !text::equal_ignoring_case(path.substr(path.size() - kEnding.size()), kEnding))
    return false;
  if (lent_formats().encode_parquet) return true;
  throw InputError(fmt::format("{}: this program writes no Parquet, but {} does. Or name the file .csv",
                               text::printable(path), kProgramOfPip));
}

ParquetRows::ParquetRows(std::span<const std::string> names) : encoder_(lent_formats().encode_parquet()) {
  for (const std::string& name : names) columns_.push_back({name});
}

std::string ParquetRows::add(const RowRange& rows) {
  RowVisitor(rows.columns, *this).visit(rows.begin, rows.end);
  rows_ += rows.end - rows.begin;
  return rows_ * columns_.size() >= kCellsInRowGroup ? flush() : "";
}

std::string ParquetRows::finish() {
  const std::string bytes = rows_ > 0 || !columns_.front().type ? flush() : "";
  return bytes + encoder_->finish();
}

std::string ParquetRows::flush() {
  const auto batch = std::make_shared<ExportedBatch>();
  for (Gathered& column : columns_) {
    const ColumnType type = column.type ? *column.type : type_for(column);
    Exported& own = batch->columns.emplace_back(column, type, rows_);
    batch->schemas.push_back(&own.schema);
    batch->arrays.push_back(&own.array);
    column = {column.name, type};
  }
  const std::int64_t count = std::ssize(columns_);
  Released<ArrowSchema> schema;
  Released<ArrowArray> array;
  static_cast<ArrowSchema&>(schema) = {"+s",
                                       "",
                                       nullptr,
                                       0,
                                       count,
                                       batch->schemas.data(),
                                       nullptr,
                                       ExportedBatch::release,
                                       new std::shared_ptr(batch)};
  static_cast<ArrowArray&>(array) = {static_cast<std::int64_t>(std::exchange(rows_, 0)),
                                     0,
                                     0,
                                     1,
                                     count,
                                     &batch->no_validity,
                                     batch->arrays.data(),
                                     nullptr,
                                     ExportedBatch::release,
                                     new std::shared_ptr(batch)};
  return encoder_->add(&schema, &array);
}

}  // namespace bellfit::table
