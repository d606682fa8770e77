#include "read/arrow_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "text/number_text.hpp"

namespace bellfit::table {
namespace {

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kNumberCodes = "bcCsSiIlLefg";

/// IEEE 754's float of 16 bits.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    constexpr int kFractionBits = 10;
    constexpr int kLargestExponent = 31;
    constexpr int kBias = 25;  // of the exponent, with the fraction as a whole number
    const int exponent = bits >> kFractionBits & kLargestExponent;
    const int fraction = bits % (1 << kFractionBits);
    const double size = exponent == kLargestExponent ? (fraction == 0 ? HUGE_VAL : kNull)
                        : exponent == 0              ? std::ldexp(fraction, 1 - kBias)
                                        : std::ldexp(fraction + (1 << kFractionBits), exponent - kBias);
    return bits >> 15 != 0 ? -size : size;
  }
};

/// Calls `function(T{})` with the type that a number's code stands for.
template <class Function>
auto visit_number(char code, const Function& function) {
  // clang-format off
  switch (code) {
    case 'c': return function(std::int8_t{});
    case 'C': return function(std::uint8_t{});
    case 's': return function(std::int16_t{});
    case 'S': return function(std::uint16_t{});
    case 'i': return function(std::int32_t{});
    case 'I': return function(std::uint32_t{});
    case 'l': return function(std::int64_t{});
    case 'L': return function(std::uint64_t{});
    case 'e': return function(Half{});
    case 'f': return function(float{});
    default: return function(double{});
  }
  // clang-format on
}

/// A buffer need not be aligned.
template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

bool is_number_type(const ArrowSchema& type) {
  const std::string_view format = type.format;
  return type.dictionary == nullptr && format.size() == 1 &&
         kNumberCodes.find(format[0]) != std::string_view::npos;
}

}  // namespace

std::string_view objection_to(const ArrowSchema& type) {
  if (type.dictionary != nullptr) return objection_to(*type.dictionary);
  const std::string_view format = type.format;
  if (is_number_type(type) || format.starts_with("w:") || format.starts_with('v') ||
      (format.size() == 1 && std::string_view("nuUzZ").find(format[0]) != std::string_view::npos))
    return "";
  if (format == "+s") return "holds a record in each row; make columns of its fields first";
  if (format.starts_with('+'))
    return "holds a list in each row, as a jagged branch or a vector does, but an event has one value. Pick "
           "one "
           "element or flatten it first, as with awkward";
  return "holds neither plain numbers nor text; convert it to one of those first";
}

bool is_exact_in_doubles(const ArrowSchema& type) {
  return is_number_type(type) && type.format[0] != 'l' && type.format[0] != 'L';
}

bool ArrowColumn::has_numbers() const { return is_number_type(type_); }

bool ArrowColumn::bit(int buffer, std::int64_t row) const {
  const std::int64_t place = offset_ + row;
  return (static_cast<const std::uint8_t*>(array_.buffers[buffer])[place / 8] >> place % 8 & 1) != 0;
}

bool ArrowColumn::is_null(std::int64_t row) const {
  return type_.format[0] == 'n' || (array_.null_count != 0 && array_.buffers[0] != nullptr && !bit(0, row));
}

template <class T>
T ArrowColumn::at(int buffer, std::int64_t row) const {
  return load<T>(static_cast<const char*>(array_.buffers[buffer]) + (offset_ + row) * sizeof(T));
}

void ArrowColumn::read_numbers(std::int64_t first, std::span<double> numbers) const {
  const std::int64_t count = std::ssize(numbers);
  if (type_.format[0] == 'b') {
    for (std::int64_t i = 0; i < count; ++i) numbers[i] = bit(1, first + i) ? 1 : 0;
  } else {
    visit_number(type_.format[0], [&]<class T>(T) {
      const char* next = static_cast<const char*>(array_.buffers[1]) + (offset_ + first) * sizeof(T);
      for (double& number : numbers)
        number = static_cast<double>(load<T>(std::exchange(next, next + sizeof(T))));
    });
  }
  for (std::int64_t i = 0; i < count && array_.null_count != 0; ++i)
    numbers[i] = is_null(first + i) ? kNull : numbers[i];
}

template <class Offset>
std::string_view ArrowColumn::between_offsets(std::int64_t row) const {
  const auto* bytes = static_cast<const char*>(array_.buffers[2]);
  return {bytes + at<Offset>(1, row), bytes + at<Offset>(1, row + 1)};
}

/// A view is a length, and then either the text itself, or its first bytes, a buffer's number and an offset.
std::string_view ArrowColumn::viewed(std::int64_t row) const {
  struct View {
    std::uint32_t length, prefix, buffer, offset;
  };
  const auto view = at<View>(1, row);
  const auto* place = static_cast<const char*>(array_.buffers[1]) + (offset_ + row) * sizeof(View);
  return {view.length <= sizeof(View) - sizeof(view.length)
              ? place + sizeof(view.length)
              : static_cast<const char*>(array_.buffers[2 + view.buffer]) + view.offset,
          view.length};
}

std::string_view ArrowColumn::text(std::int64_t row, std::string& scratch) const {
  if (is_null(row)) return "";
  const char code = type_.format[0];
  if (type_.dictionary != nullptr) {
    const auto entry = visit_number(
        code, [&]<class T>(T) { return static_cast<std::int64_t>(static_cast<double>(at<T>(1, row))); });
    return ArrowColumn(*type_.dictionary, *array_.dictionary, 0).text(entry, scratch);
  }
  if (code == 'b') return bit(1, row) ? "true" : "false";
  if (code == 'u' || code == 'z') return between_offsets<std::int32_t>(row);
  if (code == 'U' || code == 'Z') return between_offsets<std::int64_t>(row);
  if (code == 'v') return viewed(row);
  if (code == 'w') {
    const auto width = static_cast<std::size_t>(std::strtol(type_.format + 2, nullptr, 10));
    const std::string_view padded(static_cast<const char*>(array_.buffers[1]) + (offset_ + row) * width,
                                  width);
    return padded.substr(0, padded.find('\0'));
  }
  scratch.clear();
  visit_number(code, [&]<class T>(T) {
    const T value = at<T>(1, row);
    if constexpr (std::is_integral_v<T>) {
      scratch = fmt::format_int(value).str();
    } else if (const auto number = static_cast<double>(value); !std::isnan(number)) {
      // 0 and -0 are one key.
      is_narrow() ? void(scratch = fmt::format("{}", static_cast<float>(number) + 0.0F))
                  : text::append_number(scratch, number + 0.0);
    }
  });
  return scratch;
}

}  // namespace bellfit::table
