#pragma once

#define BELLFIT_SYSTEM on_cpu

#include <omp.h>
#include <sys/mman.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <numeric>
#include <string>

#include "engine/batches.hpp"
#include "engine/ops/buffer.hpp"
#include "math/record.hpp"
#include "math/vector_loops.hpp"

#define BELLFIT_DEVICE

namespace bellfit::engine::on_cpu {

inline constexpr bool kIsGpu = false;
inline constexpr int kRecordStride = 1;
/// For the problems of one batch. A small batch stays in the caches between its operations.
inline constexpr std::int64_t kWorkingBytes = std::int64_t{16} << 20;
/// Sums are kept in as many lanes as AVX-512 has, on any CPU, so that all give the same bits.
template <class Real>
inline constexpr int kLanes = 64 / sizeof(Real);

inline void Buffer::grow(std::size_t words) {
  Words().swap(words_);
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);  // Nothing is written, so there is nothing to share out.
  Words(words).swap(words_);
  omp_set_num_threads(threads);
  // Huge pages fault 512 times less often. This is only advice, so a refusal does not matter.
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* start = thrust::raw_pointer_cast(words_.data());
  std::size_t bytes = words * sizeof(double);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes & -kHugePage, MADV_HUGEPAGE);
}

/// Counts one more, and gives the count before.
inline std::int64_t take_ticket(std::int64_t* counter) {
  return std::atomic_ref(*counter).fetch_add(1, std::memory_order_relaxed);
}
/// The CPU sees for itself what will be read next.
BELLFIT_INLINE void fetch_early(const void* /*address*/) {}
inline void raise_flag(std::int64_t* flag) { std::atomic_ref(*flag).store(1, std::memory_order_relaxed); }
/// For numbers that are 0 or more.
inline void keep_largest(double* largest, double number) {
  const std::atomic_ref kept(*largest);
  for (double before = kept.load(); before < number && !kept.compare_exchange_weak(before, number);) {
  }
}

/// Those who work on a tile of events together: here, the lanes of one thread.
struct TileThreads {
  static constexpr int kPitch = kTile;
  static constexpr int kPartsOfSum = kLanes<double>;
  double* scratch;

  BELLFIT_INLINE static constexpr bool fills_rows() { return true; }
  template <class Function>
  BELLFIT_INLINE void each(const Function& function) const {
    BELLFIT_EACH_EVENT
    for (int lane = 0; lane < kTile; ++lane) function(lane);
  }

  BELLFIT_INLINE void clear_sums(int count, double* sums) const {
    std::fill_n(sums, count * kPartsOfSum, 0.0);
  }
  /// Loads are what takes the time, so neighbouring pairs with the same first row read it once.
  BELLFIT_INLINE void add_products(const RowPair* pairs, int count, double* sums) const {
    for (const RowPair* const end = pairs + count; pairs < end;) {
      const auto add = [&](auto run) {
        add_run<run>(pairs, sums);
        pairs += run;
        sums += std::int64_t{run} * kPartsOfSum;
      };
      pairs->alike >= 4   ? add(std::integral_constant<int, 4>())
      : pairs->alike >= 2 ? add(std::integral_constant<int, 2>())
                          : add(std::integral_constant<int, 1>());
    }
  }
  template <int Run>
  BELLFIT_INLINE void add_run(const RowPair* pairs, double* sums) const {
    const double* const a = scratch + pairs->first;
    const double* others[Run];
    for (int pair = 0; pair < Run; ++pair) others[pair] = scratch + pairs[pair].second;
    BELLFIT_EACH_LANE
    for (std::int64_t i = 0; i < kPartsOfSum; ++i) {
      const double own[] = {a[i], a[i + 8], a[i + 16], a[i + 24]};
      BELLFIT_UNROLL
      for (std::int64_t pair = 0; pair < Run; ++pair) {
        const double* const b = others[pair] + i;
        sums[pair * kPartsOfSum + i] += (own[0] * b[0] + own[1] * b[8]) + (own[2] * b[16] + own[3] * b[24]);
      }
    }
  }
  /// Writes the sum of a row, and then those of `add_products`.
  BELLFIT_INLINE void write_sums(const double* row, int count, const double* sums, double* results) const {
    results[0] = std::accumulate(row, row + kTile, 0.0);
    for (int pair = 0; pair < count; ++pair, sums += kPartsOfSum) {
      results[1 + pair] =
          ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
    }
  }
};

/// The CPU compiles nothing at run time: generated code would be little faster than the tape on its vectors.
struct RunTimeKernel {
  static std::unique_ptr<RunTimeKernel> of(const std::string& /*source*/, const char* /*name*/) {
    return nullptr;
  }
};

class Stream {
 public:
  explicit Stream(int threads) : threads_(threads) {}

  /// While it lives, Thrust algorithms under its policy use the stream's threads, or one for a small job.
  class Launch {
   public:
    explicit Launch(int threads) : before_(omp_get_max_threads()) { omp_set_num_threads(threads); }
    Launch(const Launch&) = delete;
    ~Launch() { omp_set_num_threads(before_); }
    auto policy() const { return thrust::device; }

   private:
    int before_;
  };
  /// `cost` is roughly one item's time on a core, in nanoseconds.
  Launch launch(std::int64_t count, std::int64_t cost) const { return Launch(threads_for(count, cost)); }

  /// Calls `function(i)` for each i below `count`.
  template <class Function>
  void for_each(std::int64_t count, std::int64_t cost, const Function& function) const {
    share_out(count, cost, [&](int, std::int64_t item) { function(item); });
  }

  /// These differ from it only on the GPU.
  template <class Function>
  void for_each_leaf(std::int64_t count, std::int64_t cost, const Function& function) const {
    for_each(count, cost, function);
  }
  template <class Function>
  void for_each_long(std::int64_t count, std::int64_t cost, const Function& function, Sharing = {}) const {
    for_each(count, cost, [&](std::int64_t item) {
      if constexpr (std::is_invocable_v<Function, std::int64_t>) {
        function(item);
      } else if constexpr (std::is_invocable_v<Function, std::int64_t, math::ProblemThreads>) {
        function(item, math::ProblemThreads());
      } else {
        function(item, math::ProblemThreads(), math::Vector());
      }
    });
  }
  template <class Function>
  void for_each_warp(std::int64_t count, std::int64_t cost, const Function& function) const {
    for_each_long(count, cost, function);
  }
  static std::int64_t warps_at_once() { return 0; }
  static std::int64_t spare_bytes() { return 0; }

  /// Calls `function(tile_threads, i)`, unless `*wanted` is 0.
  template <class Function>
  void for_each_tile(std::int64_t count, std::int64_t cost, TileSize size, const std::int64_t* wanted,
                     const Function& function) {
    if (wanted != nullptr && *wanted == 0) return;
    const std::int64_t pitch = math::divide_up(size.scratch, 16) * 16 + 16;
    void* memory = scratch_.reserve<double>(pitch * threads_ + 8);
    std::size_t room = (pitch * threads_ + 8) * sizeof(double);
    auto* scratch = static_cast<double*>(std::align(64, 1, memory, room));
    share_out(count, cost,
              [&](int thread, std::int64_t item) { function(TileThreads{scratch + thread * pitch}, item); });
  }

  static void run(const RunTimeKernel& /*kernel*/, std::int64_t /*blocks*/, unsigned /*threads*/,
                  void* /*argument*/) {}

  template <class T>
  void copy(const T* from, std::int64_t count, T* to) const {
    constexpr std::int64_t kBlock = (1 << 20) / sizeof(T) + 1;
    for_each(math::divide_up(count, kBlock), 100'000, [&](std::int64_t block) {
      std::copy_n(from + block * kBlock, math::min(kBlock, count - block * kBlock), to + block * kBlock);
    });
  }
  /// From columns that follow each other to columns that are `pitch` apart.
  void copy_columns(const double* from, int columns, std::int64_t rows, double* to,
                    std::int64_t pitch) const {
    for (int column = 0; column < columns; ++column) copy(from + column * rows, rows, to + column * pitch);
  }
  template <class T>
  void zero(T* values, std::int64_t count) const {
    std::fill_n(values, count, T{});
  }
  void running_sum(std::int64_t* values, std::int64_t count) const {
    std::partial_sum(values, values + count, values);
  }
  /// Brings the `most` best points to the front, in order.
  void sort_best(GridPoint* points, std::int64_t count, std::int64_t most) const {
    std::partial_sort(points, points + math::min(most, count), points + count,
                      [](const GridPoint& a, const GridPoint& b) { return a.beats(b); });
  }
  void wait() const {}

 private:
  int threads_for(std::int64_t count, std::int64_t cost) const {
    return count > 1 && count * cost > 200'000 ? threads_ : 1;
  }

  /// OpenMP's for_each gives each thread a fixed share, so it only starts the threads, which then take
  /// blocks.
  template <class Function>
  void share_out(std::int64_t count, std::int64_t cost, const Function& function) const {
    const int threads = threads_for(count, cost);
    const std::int64_t block = math::max<std::int64_t>(20'000 / math::max<std::int64_t>(cost, 1), 1);
    std::atomic<std::int64_t> next = 0;
    const Launch launch(threads);
    thrust::for_each_n(launch.policy(), thrust::counting_iterator<int>(0), threads, [&](int thread) {
      for (std::int64_t first = next.fetch_add(block); first < count; first = next.fetch_add(block)) {
        for (std::int64_t item = first; item < math::min(first + block, count); ++item)
          function(thread, item);
      }
    });
  }

  int threads_;
  Buffer scratch_;
};

}  // namespace bellfit::engine::on_cpu
