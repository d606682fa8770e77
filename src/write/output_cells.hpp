#pragma once

// The columns that a Writer takes. They only point at data that the caller holds.

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "read/block.hpp"

namespace bellfit::table {

/// NaN is an empty cell.
struct Numbers {
  std::span<const double> values;
};

/// Row r shows `(*texts)[index[r]]`, or with an empty index `(*texts)[r]`.
struct Texts {
  const TextColumn* texts = nullptr;
  std::span<const std::int64_t> index{};
};

/// Among Copied::columns, one that this block's file lacks. Its cells are empty.
inline constexpr std::size_t kAbsentColumn = SIZE_MAX;

/// Several columns of a block that was read with Request::keep_rows, as they came, except that a decimal
/// comma becomes a point. `index` picks rows as it does in Texts.
struct Copied {
  const Block* block = nullptr;
  std::vector<std::size_t> columns;
  std::span<const std::int64_t> index{};
};

using Cells = std::variant<Numbers, Texts, Copied>;

}  // namespace bellfit::table
