#include "bellfit/results.hpp"

#include "text/option_text.hpp"

namespace bellfit {

void Results::start(const std::vector<std::string>& names) {
  names_ = names;
  numbers_.assign(names.size(), {});
  texts_.assign(names.size(), {});
  rows_ = 0;
}

void Results::write(std::int64_t rows, std::span<const ColumnView> columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const ColumnView& column = columns[i];
    numbers_[i].insert(numbers_[i].end(), column.numbers.begin(), column.numbers.end());
    for (const std::int64_t entry : column.index) texts_[i].push_back((*column.texts)[entry]);
  }
  rows_ += rows;
}

std::span<const double> Results::numbers(std::string_view name) const {
  return numbers_[text::find_name(name, names_, "column", "Results::numbers")];
}

const TextColumn& Results::texts(std::string_view name) const {
  return texts_[text::find_name(name, names_, "column", "Results::texts")];
}

}  // namespace bellfit
