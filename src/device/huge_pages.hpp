#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

#include "bellfit/columns.hpp"

namespace bellfit::device {

inline constexpr std::int64_t kHugePage = 2 << 20;

/// Asks for memory that is about to be filled to come in huge pages, which saves most of the page faults.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kSmallestWorthIt = 2 * kHugePage;
  if (bytes < kSmallestWorthIt) return;
  // From the start of the first page: advice on a part would split the mapping, and realloc would then copy.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(memory) % ::sysconf(_SC_PAGESIZE);
  ::madvise(static_cast<char*>(memory) - lead, bytes + lead, MADV_HUGEPAGE);
#endif
}

inline void resize_with_huge_pages(Column& column, std::size_t size) {
  column.resize(size);
  prefer_huge_pages(column.data(), malloc_usable_size(column.data()));
}

}  // namespace bellfit::device
