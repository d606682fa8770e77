#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <vector>

namespace bellfit::device {

/// Calls `task(i)` for each i below `count`. Rethrows the exception of the lowest i, so that the error does
/// not depend on the threads. A single task wakes no thread.
template <typename Task>
void parallel_for(std::size_t count, int threads, const Task& task) {
  std::vector<std::exception_ptr> failures(count);
#pragma omp parallel for schedule(dynamic) num_threads(std::max(threads, 1)) if (count > 1)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      task(i);
    } catch (...) {
      failures[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

/// Calls `task(begin, end)` for the ranges of `step` items that cover `size` items.
template <typename Task>
void parallel_ranges(std::size_t size, std::size_t step, int threads, const Task& task) {
  parallel_for((size + step - 1) / step, threads,
               [&](std::size_t i) { task(i * step, std::min(size, (i + 1) * step)); });
}

}  // namespace bellfit::device
