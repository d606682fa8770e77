#include "options/fit_table_file.hpp"

#include <algorithm>
#include <numeric>

#include "read/reader.hpp"

namespace bellfit::options {
namespace {

TextColumn with_points(const TextColumn& cells) {
  TextColumn converted;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    std::string cell(cells[row]);
    if (table::spells_number(cell, ',')) std::ranges::replace(cell, ',', '.');
    converted.push_back(cell);
  }
  return converted;
}

}  // namespace

Results read_fit_table(const std::string& path, const Observer& observer) {
  table::Reader reader(path, {}, /*threads=*/1, {.note = observer.note});
  table::Request request;
  request.texts.resize(reader.names().size());
  std::iota(request.texts.begin(), request.texts.end(), 0);
  Results results;
  results.start(reader.names());
  while (std::optional<table::Block> block = reader.next(request)) {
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

}  // namespace bellfit::options
