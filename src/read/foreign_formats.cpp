#include "read/foreign_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "bellfit/errors.hpp"
#include "read/input_file.hpp"

namespace bellfit::table {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view code{};  ///< of one that a library may read; see OtherFormats::open
  std::string_view way_out = "export the table as CSV";
};

constexpr std::string_view kUnpack = "unpack it first, or use gzip";
constexpr std::string_view kRecode = "save it as CSV in UTF-8";

constexpr std::array kForeignFormats = {
    ForeignFormat{"PK\x03\x04", "an Excel workbook or a ZIP archive", "workbook"},
    ForeignFormat{"\xd0\xcf\x11\xe0", "an Excel workbook", "workbook"},
    ForeignFormat{"SIMPLE  =", "a FITS file", "fits"},
    ForeignFormat{"root\0"sv, "a ROOT file", "root"},
    ForeignFormat{"PAR1\x15", "a Parquet file", "parquet"},
    ForeignFormat{"ARROW1\0"sv, "a Feather file", "feather"},
    ForeignFormat{"\xff\xff\xff\xff", "an Arrow stream", "feather"},
    ForeignFormat{"\x89HDF", "an HDF5 file", "hdf5"},
    ForeignFormat{"<?xml", "a VOTable or other XML", "votable"},
    ForeignFormat{"\xef\xbb\xbf<?xml", "a VOTable or other XML", "votable"},
    ForeignFormat{"<VOTABLE", "a VOTable", "votable"},
    ForeignFormat{"\x93NUMPY", "a NumPy array"},
    ForeignFormat{"\xff\xfe", "UTF-16 text", "", kRecode},
    ForeignFormat{"\xfe\xff", "UTF-16 text", "", kRecode},
    ForeignFormat{"BZh91AY", "packed with bzip2", "", kUnpack},
    ForeignFormat{"\xfd\x37zXZ", "packed with xz", "", kUnpack},
    ForeignFormat{"\x28\xb5\x2f\xfd", "packed with zstd", "", kUnpack},
};

const ForeignFormat* format_of(std::string_view head) {
  const auto* found = std::ranges::find_if(
      kForeignFormats, [&](const ForeignFormat& own) { return head.starts_with(own.signature); });
  return found == kForeignFormats.end() ? nullptr : found;
}

OtherFormats& formats_of_process() {
  static OtherFormats formats;
  return formats;
}

}  // namespace

const OtherFormats& lent_formats() { return formats_of_process(); }

std::shared_ptr<ArrowTable> open_foreign_format(const std::string& path, const std::string& table) {
  constexpr std::size_t kLongestSignature = 16;
  std::error_code unreadable;  // the reader of text says why
  if (!lent_formats().open || path == "-" || !std::filesystem::is_regular_file(path, unreadable))
    return nullptr;
  std::array<char, kLongestSignature> head{};
  const ForeignFormat* format =
      format_of({head.data(), InputFile(path, /*threads=*/1).read(head.data(), head.size())});
  return format == nullptr || format->code.empty() ? nullptr : lent_formats().open(path, format->code, table);
}

void refuse_foreign_format(std::string_view head, std::string_view label) {
  if (const ForeignFormat* format = format_of(head)) {
    throw InputError(fmt::format("{} is {}; {}", label, format->name,
                                 format->code.empty() ? std::string(format->way_out)
                                 : lent_formats().open
                                     ? "that cannot be read from a pipe, so save it to a file"
                                     : fmt::format("{} reads it. Or {}", kProgramOfPip, format->way_out)));
  }
  // Only in the first line: some instruments leave a NUL in a cell or below the table.
  if (head.substr(0, head.find_first_of("\r\n")).find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{} is binary or UTF-16; {}", label, kRecode));
  }
}

}  // namespace bellfit::table

void bellfit::lend_formats(OtherFormats formats) { table::formats_of_process() = std::move(formats); }
