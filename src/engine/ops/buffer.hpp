#pragma once

#include <thrust/device_allocator.h>
#include <thrust/device_vector.h>

#include <cstdint>

#include "math/portable.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

template <class T>
struct UninitialisedAllocator : thrust::device_allocator<T> {
  template <class Other>
  struct rebind {
    using other = UninitialisedAllocator<Other>;
  };
  BELLFIT_HD void construct(T*) {}
#ifdef __CUDACC__
  /// This fails only after an earlier failure, which is being reported. Thrust's would then end the process.
  void deallocate(thrust::device_ptr<T> memory, std::size_t) noexcept { cudaFree(memory.get()); }
#endif
};

/// Device memory that is used again from call to call. It grows, and then loses its contents.
class Buffer {
 public:
  template <class T>
  T* reserve(std::int64_t count) {
    const auto words =
        static_cast<std::size_t>(math::divide_up(count * std::int64_t{sizeof(T)}, sizeof(double)));
    if (words > words_.size()) grow(words);
    return static_cast<T*>(static_cast<void*>(thrust::raw_pointer_cast(words_.data())));
  }
  void swap(Buffer& other) { words_.swap(other.words_); }

 private:
  using Words = thrust::device_vector<double, UninitialisedAllocator<double>>;
  void grow(std::size_t words);

  Words words_;
};

/// The two rows of a tile whose product is to be summed over its events, as offsets into the scratch memory.
struct RowPair {
  int first;
  int second;
  int alike = 1;  ///< the pairs from this one on that have the same first row
};

/// What each item of a long function gets on a GPU.
struct Sharing {
  bool by_warps = false;  ///< all the lanes of a warp, and not one thread
  int cache_size = 0;     ///< a thread's record of so many doubles in shared memory; null if that is too many
};

struct TileSize {
  int scratch;  ///< doubles
  int pairs;
};

/// Events in a tile.
inline constexpr int kTile = 32;

}  // namespace bellfit::engine::BELLFIT_SYSTEM
