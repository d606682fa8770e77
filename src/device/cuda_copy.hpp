#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace bellfit::device {

/// Queues a copy between any two memories. Pageable host memory may be changed as soon as this returns. A
/// large upload from it takes up to `threads` of the host.
void copy_bytes(const void* from, std::size_t bytes, void* to, cudaStream_t stream, int threads);

}  // namespace bellfit::device
