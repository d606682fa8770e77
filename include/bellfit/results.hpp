#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bellfit/columns.hpp"

namespace bellfit {

/// One column of a batch: numbers, of which NaN is "not known", or else texts.
struct ColumnView {
  std::span<const double> numbers{};
  const TextColumn* texts = nullptr;
  std::span<const std::int64_t> index{};  ///< row r shows `(*texts)[index[r]]`
};

/// Takes a result batch by batch, so that it need not fit in memory. Calls come in order, on the thread that
/// asked for the result. An exception stops the work and reaches that caller.
class Sink {
 public:
  virtual ~Sink() = default;
  /// Called once, first, with the command line's names for the columns.
  virtual void start(const std::vector<std::string>& names) = 0;
  /// The views hold until the call returns.
  virtual void write(std::int64_t rows, std::span<const ColumnView> columns) = 0;
};

/// A sink that keeps the last result that it was given.
class Results final : public Sink {
 public:
  void start(const std::vector<std::string>& names) override;
  void write(std::int64_t rows, std::span<const ColumnView> columns) override;

  const std::vector<std::string>& names() const { return names_; }
  std::int64_t rows() const { return rows_; }
  /// Empty for a column of texts. Throws InputError if there is no such column.
  std::span<const double> numbers(std::string_view name) const;
  /// Empty for a column of numbers.
  const TextColumn& texts(std::string_view name) const;
  /// The same by its place, since a key may have the name of another column.
  std::span<const double> numbers_at(std::size_t column) const { return numbers_[column]; }
  const TextColumn& texts_at(std::size_t column) const { return texts_[column]; }

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<double>> numbers_;
  std::vector<TextColumn> texts_;
  std::int64_t rows_ = 0;
};

}  // namespace bellfit
