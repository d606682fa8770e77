#include "read/text_window.hpp"

#include <algorithm>
#include <cstring>

#include "device/huge_pages.hpp"
#include "read/row_splitter.hpp"

namespace bellfit::table {

TextWindow::TextWindow(const std::string& path, std::size_t capacity, int threads)
    : input_(path, threads),
      capacity_(capacity),
      memory_(new char[kTextPadding + capacity + kTextPadding]),  // unwritten: a small file touches few pages
      buffer_(memory_.get() + kTextPadding) {
  std::memset(memory_.get(), 0, kTextPadding);
  if (input_.size() >= device::kHugePage) device::prefer_huge_pages(buffer_, capacity);
  advance(0);
}

void TextWindow::advance(std::size_t count) {
  size_ -= count;
  std::memmove(buffer_, buffer_ + count, size_);
  if (!reaches_end_) {
    size_ += input_.read(buffer_ + size_, capacity_ - size_);
    reaches_end_ = size_ < capacity_;
    if (reaches_end_) close_last_line();
  }
  std::memset(buffer_ + size_, 0, kTextPadding);
}

/// DOS programs end a text file with Ctrl-Z, which is no part of the last cell.
void TextWindow::close_last_line() {
  const std::size_t text_end = bytes().find_last_not_of("\x1a\r\n") + 1;
  size_ = std::min(size_, bytes().find('\x1a', text_end));
  if (size_ > 0 && !is_line_end(buffer_[size_ - 1])) buffer_[size_++] = '\n';
}

std::string_view TextWindow::whole_lines() const {
  std::string_view text = bytes();
  if (!reaches_end_ && text.ends_with('\r')) text.remove_suffix(1);  // it may be half of a CR LF
  while (!text.empty() && !is_line_end(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace bellfit::table
