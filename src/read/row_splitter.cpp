#include "read/row_splitter.hpp"

#include <algorithm>
#include <array>
#include <bit>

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
  size_ = 0;
  inner_line_ends_ = 0;
  if (!fixed_ends_.empty()) return split_at_fixed_ends();
  may_have_quotes_ = !take_plain_cells(0);
  const Outcome outcome = may_have_quotes_ ? split_rest(text_end) : Outcome::kRow;
  return size_ > kMaxTableColumns ? Outcome::kTooManyCells : outcome;
}

/// A line that is too short has fewer cells. Text on a boundary or behind the last belongs to no cell.
RowSplitter::Outcome RowSplitter::split_at_fixed_ends() {
  const auto length = static_cast<std::uint32_t>(find_line_end(row_) - row_);
  may_have_quotes_ = true;
  ends_.resize(fixed_ends_.size());
  for (const std::uint32_t end : fixed_ends_) {
    ends_[size_++] = std::min(end, length);
    if (end >= length) return Outcome::kRow;
    if (row_[end] != ' ') return Outcome::kMisaligned;
  }
  ends_[size_ - 1] = length;
  return is_line_end(*skip_padding(row_ + fixed_ends_.back())) ? Outcome::kRow : Outcome::kMisaligned;
}

/// From the cell at `offset` to the row's end. False if it has stopped short, before a cell with a quote.
inline bool RowSplitter::take_plain_cells(std::uint32_t offset) {
  if (separator_ == kRunsOfSpaces || row_[offset] == '"') return false;
  for (; make_room(); offset += kStride) {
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
      if (row_[*end] == '"') return false;
      ++size_;
      return true;
    }
  }
  return false;
}

/// Takes one cell with care, then the plain ones that follow it, and so on.
RowSplitter::Outcome RowSplitter::split_rest(const char* text_end) {
  while (make_room()) {
    const char* at = skip_padding(row_ + start_of(size_));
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
    if (is_line_end(*at) || take_plain_cells(start_of(size_))) return Outcome::kRow;
  }
  return Outcome::kTooManyCells;
}

/// Just past the quote that closes the one at `opening`, or null.
inline const char* RowSplitter::after_closing_quote(const char* opening, const char* text_end) {
  for (const char* at = opening + 1; at < text_end;) {
    at = find_first(at, '"', '\n', '\r');
    if (*at != '"') {
      ++inner_line_ends_;
      at = after_line_end(at, text_end);
    } else if (at[1] == '"') {
      at += 2;
    } else {
      return at + 1;
    }
  }
  return nullptr;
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
