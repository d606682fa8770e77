#pragma once

#define BELLFIT_SYSTEM on_cuda

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>

#include <cub/warp/warp_reduce.cuh>

#include "device/cuda_check.hpp"
#include "device/cuda_copy.hpp"
#include "device/loaded_kernel.hpp"
#include "engine/batches.hpp"
#include "engine/ops/buffer.hpp"
#include "math/record.hpp"
#include "math/vector_loops.hpp"

#define BELLFIT_DEVICE __device__

namespace bellfit::engine::on_cuda {

inline constexpr bool kIsGpu = true;
inline constexpr int kRecordStride = math::kWarp;
/// For the problems of one batch.
inline constexpr std::int64_t kWorkingBytes = std::int64_t{768} << 20;
template <class Real>
inline constexpr int kLanes = 1;

/// Counts one more, and gives the count before.
__device__ inline std::int64_t take_ticket(std::int64_t* counter) {
  return static_cast<std::int64_t>(atomicAdd(reinterpret_cast<unsigned long long*>(counter), 1ULL));
}
BELLFIT_INLINE void fetch_early([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}
__device__ inline void raise_flag(std::int64_t* flag) { *flag = 1; }
/// For numbers that are 0 or more, which order as their bits do.
__device__ inline void keep_largest(double* largest, double number) {
  atomicMax(reinterpret_cast<long long*>(largest), __double_as_longlong(number));
}

/// Those who work on a tile of events together: here, a warp, or several for a large model. Each lane of the
/// first fills its own event's entry of each row, and then every thread sums some pairs of rows over all the
/// events.
struct TileThreads {
  static constexpr int kPitch = kTile + 1;  ///< so that the lanes, each in another row, meet different banks
  static constexpr int kPartsOfSum = 1;
  double* scratch;
  int thread;
  int threads;

  BELLFIT_INLINE bool fills_rows() const { return thread < kTile; }
  /// For those that do.
  template <class Function>
  BELLFIT_INLINE void each(const Function& function) const {
    function(thread);
  }

  __device__ void clear_sums(int count, double* sums) const {
    for (int pair = thread; pair < count; pair += threads) sums[pair] = 0;
  }
  __device__ void add_products(const RowPair* pairs, int count, double* sums) const {
    meet();
    for (int pair = thread; pair < count; pair += threads) {
      const double* a = scratch + pairs[pair].first;
      const double* b = scratch + pairs[pair].second;
      double even = 0;
      double odd = 0;
#pragma unroll 8
      for (int i = 0; i < kTile; i += 2) {
        even += a[i] * b[i];
        odd += a[i + 1] * b[i + 1];
      }
      sums[pair] += even + odd;
    }
    meet();
  }
  /// Writes the sum of a row, and then those of `add_products`.
  __device__ void write_sums(const double* row, int count, const double* sums, double* results) const {
    if (fills_rows()) {
      cub::WarpReduce<double>::TempStorage unused;  // A whole warp reduces by shuffles.
      const double total = cub::WarpReduce<double>(unused).Sum(row[thread]);
      if (thread == 0) results[0] = total;
    }
    for (int pair = thread; pair < count; pair += threads) results[1 + pair] = sums[pair];
  }

 private:
  __device__ void meet() const { threads == kTile ? __syncwarp() : __syncthreads(); }
};

/// What a block may have on any GPU.
inline constexpr int kSharedBytes = 48 << 10;
inline constexpr int kMostTileThreads = 8 * kTile;

/// ptxas would give such a function half the registers that it may have, and spill in the tape's loop.
template <class Function>
concept RunsTapes = Function::kRunsTapes;

/// A block is one tile's several warps, or two tiles of one warp each. The scratch memory is `spill` if that
/// is given, and otherwise shared memory, which `AlwaysShared` lets the compiler know.
template <bool AlwaysShared, class Function>
__global__ void __launch_bounds__(kMostTileThreads, RunsTapes<Function> ? 1 : 0)
    run_tiles(std::int64_t count, int scratch_size, double* spill, const std::int64_t* wanted,
              const __grid_constant__ Function function) {
  extern __shared__ double shared[];
  if (wanted != nullptr && *wanted == 0) return;
  const std::int64_t first = std::int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  const TileThreads tile{
      AlwaysShared || spill == nullptr ? shared + threadIdx.y * scratch_size : spill + first * scratch_size,
      static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)};
  for (std::int64_t item = first; item < count; item += std::int64_t{gridDim.x} * blockDim.y)
    function(tile, item);
}

inline constexpr int kLeafBlock = 128;

template <class Function>
__global__ void __launch_bounds__(kLeafBlock)
    run_leaf(std::int64_t count, const __grid_constant__ Function function) {
  const std::int64_t item = std::int64_t{blockIdx.x} * kLeafBlock + threadIdx.x;
  if (item < count) function(item);
}

/// A function that mostly waits for memory gains more from further warps than it loses with their registers.
template <class Function>
concept WaitsForMemory = Function::kWaitsForMemory;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
inline constexpr int kMostBlocks = 24;
#else
inline constexpr int kMostBlocks = 16;
#endif

/// The loop runs once, and must stay a loop. Without it, ptxas 13.0 takes the warp to be together again after
/// each outlined call, and leaves values in registers that the whole warp shares. Lanes that are in fact
/// elsewhere overwrite them, which has shown as an illegal instruction.
template <class Function>
__global__ void __launch_bounds__(math::kWarp, WaitsForMemory<Function> ? kMostBlocks : 1)
    run_long(std::int64_t count, Sharing sharing, const __grid_constant__ Function function) {
  extern __shared__ double shared[];
  const int thread = static_cast<int>(threadIdx.x);
  const int items = sharing.by_warps ? 1 : math::kWarp;
  const math::ProblemThreads threads =
      sharing.by_warps ? math::ProblemThreads(thread, math::kWarp) : math::ProblemThreads();
  for (std::int64_t item = std::int64_t{blockIdx.x} * items + (sharing.by_warps ? 0 : thread); item < count;
       item += std::int64_t{gridDim.x} * items) {
    if constexpr (std::is_invocable_v<Function, std::int64_t>) {
      function(item);
    } else if constexpr (std::is_invocable_v<Function, std::int64_t, math::ProblemThreads>) {
      function(item, threads);
    } else {
      function(item, threads, math::Vector(sharing.cache_size > 0 ? shared + thread : nullptr, math::kWarp));
    }
  }
}

inline constexpr int kWarpsOfProcessor = 24;

/// See `run_long` for the loop.
template <class Function>
__global__ void __launch_bounds__(kWarpsOfProcessor* math::kWarp, 1)
    run_warps(std::int64_t count, const __grid_constant__ Function function) {
  for (std::int64_t item = std::int64_t{blockIdx.x} * blockDim.y + threadIdx.y; item < count;
       item += std::int64_t{gridDim.x} * blockDim.y)
    function(item, math::ProblemThreads(static_cast<int>(threadIdx.x), math::kWarp));
}

using RunTimeKernel = device::LoadedKernel;

class Stream {
 public:
  explicit Stream(int threads);
  Stream(const Stream&) = delete;
  ~Stream();

  /// Lends Thrust its temporary memory, which it would otherwise allocate, and wait for, in every call.
  struct Pool {
    using value_type = char;
    Buffer buffer;
    char* allocate(std::ptrdiff_t bytes) { return buffer.reserve<char>(bytes); }
    void deallocate(char*, std::size_t) {}
  };
  struct Launch {
    Stream& stream;
    auto policy() const { return thrust::cuda::par_nosync(stream.pool_).on(stream.stream_); }
  };
  Launch launch(std::int64_t /*count*/, std::int64_t /*cost*/) { return {*this}; }

  /// Calls `function(i)` for each i below `count`.
  template <class Function>
  void for_each(std::int64_t count, std::int64_t cost, const Function& function) {
    thrust::for_each_n(launch(count, cost).policy(), thrust::counting_iterator<std::int64_t>(0), count,
                       function);
  }

  /// The same for a long function that calls no other. Thrust gives a thread two items and compiles the
  /// function three times over, which suits only short ones.
  template <class Function>
  void for_each_leaf(std::int64_t count, std::int64_t /*cost*/, const Function& function) {
    if (count == 0) return;
    const auto blocks = static_cast<unsigned>(math::divide_up(count, kLeafBlock));
    run_leaf<<<blocks, kLeafBlock, 0, stream_>>>(count, function);
    device::check(cudaGetLastError(), "starting a kernel");
  }
  /// The same for any long function. It may also take the item's ProblemThreads, and then its cache.
  template <class Function>
  void for_each_long(std::int64_t count, std::int64_t /*cost*/, const Function& function,
                     Sharing sharing = {}) {
    if (count == 0) return;
    const auto blocks = static_cast<unsigned>(sharing.by_warps ? count : math::divide_up(count, math::kWarp));
    constexpr int kBytesOfField = sizeof(double) * math::kWarp;
    if (sharing.by_warps || sharing.cache_size * kBytesOfField > kSharedBytes) sharing.cache_size = 0;
    run_long<<<blocks, math::kWarp, sharing.cache_size * kBytesOfField, stream_>>>(count, sharing, function);
    device::check(cudaGetLastError(), "starting a kernel");
  }
  /// Calls `function(i, problem_threads)`, with a warp for each. If they fill the GPU, those of a processor
  /// are one block, and so can keep pace. Fewer would only wait for one another.
  template <class Function>
  void for_each_warp(std::int64_t count, std::int64_t /*cost*/, const Function& function) {
    if (count == 0) return;
    const dim3 threads(math::kWarp, count < warps_at_once() ? 1 : kWarpsOfProcessor);
    const auto blocks = static_cast<unsigned>(math::divide_up(count, threads.y));
    run_warps<<<blocks, threads, 0, stream_>>>(count, function);
    device::check(cudaGetLastError(), "starting a kernel");
  }
  /// How many warps the GPU runs at once.
  std::int64_t warps_at_once() const { return std::int64_t{processors_} * kWarpsOfProcessor; }
  /// What a batch may take if a larger one would be faster.
  static std::int64_t spare_bytes();

  /// Calls `function(tile_threads, i)`, unless `*wanted` is 0.
  template <class Function>
  void for_each_tile(std::int64_t count, std::int64_t /*cost*/, TileSize size, const std::int64_t* wanted,
                     const Function& function) {
    if (count == 0) return;
    const dim3 threads = size.pairs < 10 * kTile
                             ? dim3(kTile, 2)
                             : dim3(size.pairs < 50 * kTile ? kMostTileThreads / 4 : kMostTileThreads);
    const std::int64_t block_bytes = std::int64_t{size.scratch} * threads.y * sizeof(double);
    const bool spills = block_bytes > most_shared_bytes_;
    const std::int64_t most_blocks =
        spills ? math::clamp<std::int64_t>(kWorkingBytes / block_bytes, 1, 8 * processors_)
               : (wanted != nullptr ? 16 : 1024) * processors_;
    const auto blocks = static_cast<unsigned>(math::min(math::divide_up(count, threads.y), most_blocks));
    auto* spill = spills ? pool_.buffer.reserve<double>(blocks * block_bytes / sizeof(double)) : nullptr;
    const auto kernel = spills ? run_tiles<false, Function> : run_tiles<Function::kIsCommon, Function>;
    if (!spills && block_bytes > kSharedBytes) {
      device::check(
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes_),
          "asking for shared memory");
    }
    kernel<<<blocks, threads, spills ? 0 : block_bytes, stream_>>>(count, size.scratch, spill, wanted,
                                                                   function);
    device::check(cudaGetLastError(), "starting a pass over the events");
  }

  void run(const RunTimeKernel& kernel, std::int64_t blocks, unsigned threads, void* argument) const {
    kernel.launch(static_cast<unsigned>(blocks), threads, stream_, argument);
  }

  /// Between any two memories. Pageable host memory may be changed as soon as this returns.
  template <class T>
  void copy(const T* from, std::int64_t count, T* to) const {
    device::copy_bytes(from, count * sizeof(T), to, stream_, threads_);
  }
  /// From columns that follow each other to columns that are `pitch` apart.
  void copy_columns(const double* from, int columns, std::int64_t rows, double* to,
                    std::int64_t pitch) const {
    if (rows == pitch) return copy(from, columns * rows, to);
    for (int column = 0; column < columns; ++column) copy(from + column * rows, rows, to + column * pitch);
  }
  template <class T>
  void zero(T* values, std::int64_t count) const {
    if (count > 0) device::check(cudaMemsetAsync(values, 0, count * sizeof(T), stream_), "clearing memory");
  }
  void running_sum(std::int64_t* values, std::int64_t count);
  /// Brings the `most` best points to the front, in order.
  void sort_best(GridPoint* points, std::int64_t count, std::int64_t most);
  void wait() const { device::check(cudaStreamSynchronize(stream_), "computing"); }

 private:
  cudaStream_t stream_ = nullptr;
  int threads_;  ///< of the host
  int processors_ = 0;
  int most_shared_bytes_ = 0;  ///< for a block that asks
  Pool pool_;
};

}  // namespace bellfit::engine::on_cuda
