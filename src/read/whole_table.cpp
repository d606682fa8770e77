#include "read/whole_table.hpp"

#include <algorithm>
#include <numeric>

#include "bellfit/errors.hpp"
#include "read/column_type.hpp"
#include "read/reader.hpp"

namespace bellfit {
namespace table {
namespace {

TextColumn with_points(const TextColumn& cells) {
  TextColumn converted;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    std::string cell(cells[row]);
    if (spells_number(cell, ',')) std::ranges::replace(cell, ',', '.');
    converted.push_back(cell);
  }
  return converted;
}

Reader open_first(const TableSource& source, const Observer& observer) {
  check_source(source);
  return {source.table ? kStreamLabel : source.paths.front(),
          source.dialect,
          /*threads=*/1,
          {.note = observer.note},
          {.wanted_names = {}, .table = source.table}};
}

}  // namespace

void check_source(const TableSource& source) {
  if (!source.table && source.paths.empty()) throw InputError("there is no table to read; name a file");
}

Results read_as_texts(const TableSource& source, const Observer& observer) {
  Reader reader = open_first(source, observer);
  Request request;
  request.takes_any_type = true;
  request.texts.resize(reader.names().size());
  std::iota(request.texts.begin(), request.texts.end(), 0);
  Results results;
  results.start(reader.names());
  while (std::optional<Block> block = reader.next(request)) {
    std::vector<std::int64_t> rows(block->rows);
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<ColumnView> views;
    for (TextColumn& cells : block->texts) {
      if (reader.layout().syntax.decimal == ',') cells = with_points(cells);
      views.push_back({.texts = &cells, .index = rows});
    }
    results.write(block->rows, views);
  }
  return results;
}

}  // namespace table

std::vector<std::string> column_names(const TableSource& source) {
  return table::open_first(source, {}).names();
}

Results read_table(const TableSource& source, const Observer& observer) {
  if (source.paths.size() > 1) throw InputError("a whole table is read from one file; read each by itself");
  const Results texts = table::read_as_texts(source, observer);
  std::vector<std::int64_t> rows(texts.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<std::vector<double>> numbers(texts.names().size());
  std::vector<ColumnView> views;
  for (std::size_t column = 0; column < numbers.size(); ++column) {
    const TextColumn& cells = texts.texts_at(column);
    const bool has_numbers = table::type_of(cells) == table::ColumnType::kReal;
    for (std::size_t row = 0; row < cells.size() && has_numbers; ++row)
      numbers[column].push_back(table::real_in(cells[row]).value());
    views.push_back(has_numbers ? ColumnView{numbers[column]} : ColumnView{.texts = &cells, .index = rows});
  }
  Results typed;
  typed.start(texts.names());
  typed.write(texts.rows(), views);
  return typed;
}

}  // namespace bellfit
