#include "table/row_splitter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace bellfit::table {
namespace {

constexpr std::size_t kStride = kTextPadding;

/// Bit i is set if `at[i]` is one of `wanted`, for the next kBytes bytes.
template <std::size_t kBytes = kStride, typename... Chars>
std::uint64_t positions_of(const char* at, Chars... wanted) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kBytes; i += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + i));
    const __m128i found = (_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...);
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(found)) << i;
  }
#else
  for (std::size_t i = 0; i < kBytes; ++i)
    bits |= static_cast<std::uint64_t>(((at[i] == wanted) || ...)) << i;
#endif
  return bits;
}

/// The text must have one of them.
template <typename... Chars>
const char* find_first(const char* at, Chars... wanted) {
  constexpr std::size_t kUsualCell = 32;
  for (;; at += kUsualCell) {
    if (const std::uint64_t bits = positions_of<kUsualCell>(at, wanted...))
      return at + std::countr_zero(bits);
  }
}

/// Just past the quote that closes the one at `opening`, or null.
const char* after_closing_quote(const char* opening, const char* text_end) {
  const char* at = opening;
  while (*at == '"') {  // a doubled quote closes and reopens
    at = static_cast<const char*>(std::memchr(at + 1, '"', text_end - at - 1));
    if (at == nullptr) return nullptr;
    ++at;
  }
  return at;
}

}  // namespace

bool is_marked_as_comment(const char* line) {
  static constexpr std::array<std::string_view, 7> kErrorValues = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                                                   "#NUM!",   "#REF!", "#VALUE!"};
  while (*line == ' ') ++line;
  if (*line != '#') return false;
  const std::string_view text(line, find_line_end(line));
  return std::ranges::none_of(kErrorValues, [&](std::string_view value) { return text.starts_with(value); });
}

std::int64_t count_line_ends(std::string_view text) {
  std::int64_t count = 0;
  char previous = 0;
  for (const char c : text) {
    count += c == '\r' || (c == '\n' && previous != '\r') ? 1 : 0;
    previous = c;
  }
  return count;
}

RowSplitter::Outcome RowSplitter::split(const char* row, const char* text_end) {
  row_ = row;
  may_have_quotes_ = separator_ == kRunsOfSpaces || !split_without_quotes();
  const Outcome outcome = may_have_quotes_ ? split_cell_by_cell(text_end) : Outcome::kRow;
  return size_ > kMaxTableColumns ? Outcome::kTooManyCells : outcome;
}

/// Gives up at the first quote.
inline bool RowSplitter::split_without_quotes() {
  size_ = 0;
  for (std::uint32_t offset = 0; make_room(); offset += kStride) {
    const std::uint64_t stops = positions_of(row_ + offset, '\n', '\r', '"');
    const std::uint64_t before_stop = (stops - 1) & ~stops;
    std::uint32_t* end = ends_.data() + size_;
    for (std::uint64_t bits = positions_of(row_ + offset, separator_) & before_stop; bits != 0;
         bits &= bits - 1) {
      *end++ = offset + std::countr_zero(bits);
    }
    size_ = end - ends_.data();
    if (stops != 0) {
      *end = offset + std::countr_zero(stops);
      ++size_;
      return row_[*end] != '"';
    }
  }
  return false;
}

RowSplitter::Outcome RowSplitter::split_cell_by_cell(const char* text_end) {
  size_ = 0;
  for (const char* at = row_; make_room(); ++at) {
    at = skip_padding(at);
    if (*at == '"') {
      at = after_closing_quote(at, text_end);
      if (at == nullptr) return Outcome::kOpenQuote;
      if (separator_ != kRunsOfSpaces) at = skip_padding(at);
      if (!ends_cell(*at)) return Outcome::kTextAfterQuote;
    } else {
      at = find_first(at, separator_, other_separator(), '\n', '\r');
    }
    if (separator_ == kRunsOfSpaces && is_line_end(*skip_padding(at))) at = skip_padding(at);
    ends_[size_++] = at - row_;
    if (is_line_end(*at)) return Outcome::kRow;
  }
  return Outcome::kTooManyCells;
}

/// For the cells of one more stride, unless the row is past the limit.
inline bool RowSplitter::make_room() {
  if (size_ + kStride >= ends_.size()) ends_.resize(2 * (size_ + kStride));
  return size_ <= kMaxTableColumns;
}

inline const char* RowSplitter::skip_padding(const char* at) const {
  while (*at == ' ' || (*at == '\t' && separator_ != '\t')) ++at;
  return at;
}

bool RowSplitter::ends_cell(char c) const {
  return c == separator_ || c == other_separator() || is_line_end(c);
}

}  // namespace bellfit::table
