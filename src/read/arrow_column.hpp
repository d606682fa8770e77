#pragma once

// The cells of Arrow's arrays, by the layouts of its columnar format.

#include <span>
#include <string>
#include <string_view>

#include "bellfit/arrow.hpp"

namespace bellfit::table {

/// Owns one of the interface's structs.
template <class Struct>
struct Released : Struct {
  Released() : Struct{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() { reset(); }

  void reset() {
    if (this->release != nullptr) this->release(this);
    static_cast<Struct&>(*this) = {};
  }
};

/// Why a column of this type can be no column of a table, with the way out; or nothing.
std::string_view objection_to(const ArrowSchema& type);
/// Whether a double holds each of its values exactly, so that their text could tell nothing more.
bool is_exact_in_doubles(const ArrowSchema& type);

/// One column of a batch, against whose type there is no objection.
class ArrowColumn {
 public:
  /// `offset` is that of the struct that holds it.
  ArrowColumn(const ArrowSchema& type, const ArrowArray& array, std::int64_t offset)
      : type_(type), array_(array), offset_(array.offset + offset) {}

  /// Whether `read_numbers` takes it. Otherwise its texts must be parsed.
  bool has_numbers() const;
  /// Whether it has floats of fewer than 64 bits.
  bool is_narrow() const { return type_.format[0] == 'f' || type_.format[0] == 'e'; }
  /// From that row on. A null becomes NaN.
  void read_numbers(std::int64_t first, std::span<double> numbers) const;
  /// As a text file would have it: in the shortest digits, and empty if it is null or NaN. It may lie in
  /// `scratch`.
  std::string_view text(std::int64_t row, std::string& scratch) const;

 private:
  bool is_null(std::int64_t row) const;
  bool bit(int buffer, std::int64_t row) const;
  template <class T>
  T at(int buffer, std::int64_t row) const;
  template <class Offset>
  std::string_view between_offsets(std::int64_t row) const;
  std::string_view viewed(std::int64_t row) const;

  const ArrowSchema& type_;
  const ArrowArray& array_;
  std::int64_t offset_;
};

}  // namespace bellfit::table
