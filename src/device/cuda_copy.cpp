#include "device/cuda_copy.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "device/cuda_check.hpp"

namespace bellfit::device {
namespace {

constexpr std::size_t kStageBytes = std::size_t{8} << 20;
/// Below this, pinning the stages takes longer than they save.
constexpr std::size_t kSmallestStaged = 16 * kStageBytes;

cudaMemoryType memory_type(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "copying");
  return attributes.type;
}

void copy_on_host(const char* from, std::size_t bytes, char* to, int threads) {
  constexpr std::size_t kBytesPerTask = std::size_t{1} << 18;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t done = 0; done < bytes; done += kBytesPerTask)
    std::memcpy(to + done, from + done, std::min(kBytesPerTask, bytes - done));
}

/// The driver brings pageable memory to a pinned stage on one thread, which is several times slower than the
/// bus. Here all threads fill one stage while the other is sent.
void upload_in_stages(const char* from, std::size_t bytes, char* to, cudaStream_t stream, int threads) {
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, 2 * kStageBytes), "pinning memory");
  const std::unique_ptr<void, decltype(&cudaFreeHost)> owner(pinned, cudaFreeHost);
  for (std::size_t done = 0; done < bytes; done += kStageBytes) {
    char* const stage = static_cast<char*>(pinned) + done % (2 * kStageBytes);
    const std::size_t size = std::min(kStageBytes, bytes - done);
    copy_on_host(from + done, size, stage, threads);
    check(cudaStreamSynchronize(stream), "copying");  // The other stage is free for the next turn.
    check(cudaMemcpyAsync(to + done, stage, size, cudaMemcpyHostToDevice, stream), "copying");
  }
  check(cudaStreamSynchronize(stream), "copying");
}

}  // namespace

void copy_bytes(const void* from, std::size_t bytes, void* to, cudaStream_t stream, int threads) {
  if (bytes >= kSmallestStaged && memory_type(from) == cudaMemoryTypeUnregistered &&
      memory_type(to) == cudaMemoryTypeDevice) {
    upload_in_stages(static_cast<const char*>(from), bytes, static_cast<char*>(to), stream, threads);
  } else if (bytes > 0) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
  }
}

}  // namespace bellfit::device
