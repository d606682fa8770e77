#include "read/foreign_formats.hpp"

#include <fmt/format.h>

#include <array>

#include "bellfit/errors.hpp"

namespace bellfit::table {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view way_out = "export the table as CSV";
};

constexpr std::string_view kUnpack = "unpack it first, or use gzip";
constexpr std::string_view kRecode = "save it as CSV in UTF-8";

constexpr std::array kForeignFormats = {
    ForeignFormat{"PK\x03\x04", "an Excel workbook or a ZIP archive"},
    ForeignFormat{"\xd0\xcf\x11\xe0", "an Excel workbook"},
    ForeignFormat{"SIMPLE  =", "a FITS file"},
    ForeignFormat{"root\0"sv, "a ROOT file"},
    ForeignFormat{"PAR1\x15", "a Parquet file"},
    ForeignFormat{"\x89HDF", "an HDF5 file"},
    ForeignFormat{"\x93NUMPY", "a NumPy array"},
    ForeignFormat{"<?xml", "a VOTable or other XML"},
    ForeignFormat{"\xff\xfe", "UTF-16 text", kRecode},
    ForeignFormat{"\xfe\xff", "UTF-16 text", kRecode},
    ForeignFormat{"BZh91AY", "packed with bzip2", kUnpack},
    ForeignFormat{"\xfd\x37zXZ", "packed with xz", kUnpack},
    ForeignFormat{"\x28\xb5\x2f\xfd", "packed with zstd", kUnpack},
};

}  // namespace

void refuse_foreign_format(std::string_view head, std::string_view label) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (head.starts_with(format.signature)) {
      throw InputError(fmt::format("{} is {}; {}", label, format.name, format.way_out));
    }
  }
  // Only in the first line: some instruments leave a NUL in a cell or below the table.
  if (head.substr(0, head.find_first_of("\r\n")).find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{} is binary or UTF-16; {}", label, kRecode));
  }
}

}  // namespace bellfit::table
