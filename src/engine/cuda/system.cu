#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <string>

#include "engine/cuda/system.hpp"

namespace bellfit::engine::on_cuda {
namespace {

struct Beats {
  __device__ bool operator()(const GridPoint& a, const GridPoint& b) const { return a.beats(b); }
};

/// CUB's device algorithms are called twice: to learn how much memory they need, and to run.
template <class Algorithm>
void run_cub(Stream::Pool& pool, const char* doing, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  device::check(algorithm(nullptr, bytes), doing);
  device::check(algorithm(pool.allocate(static_cast<std::ptrdiff_t>(bytes) + 1), bytes), doing);
}

}  // namespace

void Buffer::grow(std::size_t words) {
  Words().swap(words_);
  try {
    Words(words).swap(words_);
  } catch (const std::bad_alloc&) {
    cudaGetLastError();
    std::size_t available = 0;
    std::size_t total = 0;
    device::check(cudaMemGetInfo(&available, &total), "allocating memory");
    throw DeviceError("the GPU is out of memory: " + std::to_string((words * sizeof(double) >> 20) + 1) +
                      " MiB more are needed, and " + std::to_string(available >> 20) + " of its " +
                      std::to_string(total >> 20) + " MiB are free. Split the table, or use --device cpu");
  }
}

std::int64_t Stream::spare_bytes() {
  constexpr int kParts = 8;  // The rest is left to the events, the search and other programs.
  std::size_t available = 0;
  std::size_t total = 0;
  device::check(cudaMemGetInfo(&available, &total), "asking for the free memory");
  return static_cast<std::int64_t>(available / kParts);
}

Stream::Stream(int threads) : threads_(threads) {
  int index = 0;
  device::check(cudaGetDevice(&index), "starting");
  device::check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, index), "starting");
  device::check(cudaDeviceGetAttribute(&most_shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, index),
                "starting");
  device::check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting");
}

// This fails only after an earlier failure, which has been reported.
Stream::~Stream() { cudaStreamDestroy(stream_); }

void Stream::running_sum(std::int64_t* values, std::int64_t count) {
  run_cub(pool_, "dividing the work", [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, values, values, count, stream_);
  });
}

void Stream::sort_best(GridPoint* points, std::int64_t count, std::int64_t /*most*/) {
  run_cub(pool_, "picking the best points", [&](void* memory, std::size_t& bytes) {
    return cub::DeviceMergeSort::SortKeys(memory, bytes, points, count, Beats{}, stream_);
  });
}

}  // namespace bellfit::engine::on_cuda
