#pragma once

#include <span>

#include "model/layout.hpp"

namespace bellfit::model {

/// Gathers the bytes of Layout::tables.
class TableWriter {
 public:
  TableWriter() = default;
  /// Goes on after a layout's own tables.
  explicit TableWriter(const Layout& layout) : bytes_(layout.tables, layout.tables + layout.table_bytes) {}

  template <class T>
  Table<T> add(const std::vector<T>& entries) {
    bytes_.resize(math::divide_up(std::ssize(bytes_), alignof(T)) * alignof(T));
    const Table<T> table{std::ssize(bytes_)};
    const auto added = std::as_bytes(std::span(entries));
    bytes_.insert(bytes_.end(), added.begin(), added.end());
    return table;
  }
  std::int64_t size() const { return std::ssize(bytes_); }
  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace bellfit::model
