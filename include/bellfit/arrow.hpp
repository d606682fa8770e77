#pragma once

// Tables that are not text come in, and Parquet goes out, through the Arrow C stream interface. bellfit has
// no reader for those formats and links no library for them: a program that has one lends it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

// The interface's structs and guards, whose names and order its specification fixes.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}
// NOLINTEND(readability-identifier-naming)

namespace bellfit {

/// A table that some library reads. The caller releases what these functions fill in. They throw InputError.
class ArrowTable {
 public:
  virtual ~ArrowTable() = default;

  /// A struct of all its columns.
  virtual void describe(ArrowSchema* schema) = 0;
  /// Batches of these columns, whose places ascend; or else of all. It is called once.
  virtual void read(std::span<const std::size_t> columns, ArrowArrayStream* stream) = 0;
  /// 0 if that is not known.
  virtual std::int64_t rows() const { return 0; }
  /// Of a sheet: those with its header and any titles, which messages count too.
  virtual std::int64_t rows_above() const { return 0; }
  /// Whether it is of a format whose files may hold several.
  virtual bool was_chosen() const { return false; }
};

/// Takes the stream over, and leaves it released.
std::shared_ptr<ArrowTable> table_of_stream(ArrowArrayStream* stream);

/// Turns batches of one schema into the bytes of a Parquet file.
class ParquetEncoder {
 public:
  virtual ~ParquetEncoder() = default;

  /// Takes a struct array over, and returns the next bytes.
  virtual std::string add(ArrowSchema* schema, ArrowArray* batch) = 0;
  /// Returns the last.
  virtual std::string finish() = 0;
};

struct OtherFormats {
  /// `format` is "parquet", "feather", "root", "fits", "votable", "hdf5" or "workbook", by the file's first
  /// bytes. `table` is --table.
  std::function<std::shared_ptr<ArrowTable>(const std::string& path, std::string_view format,
                                            const std::string& table)>
      open;
  std::function<std::unique_ptr<ParquetEncoder>()> encode_parquet;
};

/// From then on, every table that the process reads from a file may be of those formats, and an output whose
/// name ends in .parquet is one. Call it before any work starts. The functions may be called from any thread.
void lend_formats(OtherFormats formats);

}  // namespace bellfit
