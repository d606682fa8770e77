#pragma once

// The operations in this folder are compiled twice: by nvcc for the GPU, and as plain C++ for the CPU. Each
// system gives the same few things: a namespace, Buffer, Stream and TileThreads. Without a
// namespace for each, the linker would keep one copy of every template for both.

#ifdef __CUDACC__
#include "engine/cuda/system.hpp"
#else
#include "engine/cpu/system.hpp"
#endif

#include <type_traits>

#include "bellfit/events.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Calls `function` with the number of columns as a compile-time constant.
template <int D = 1, class Function>
void with_columns(int columns, const Function& function) {
  if (columns == D) return function(std::integral_constant<int, D>{});
  if constexpr (D < kMaxColumns) with_columns<D + 1>(columns, function);
}

template <class T>
T* upload(Stream& stream, Buffer& buffer, const T* values, std::int64_t count) {
  T* copy = buffer.reserve<T>(count);
  stream.copy(values, count, copy);
  return copy;
}

template <class T>
T download(Stream& stream, const T* value) {
  T copy{};
  stream.copy(value, 1, &copy);
  stream.wait();
  return copy;
}

template <class T>
math::Records<T> reserve_records(Buffer& buffer, std::int64_t count, int size, bool is_interleaved = true) {
  return {buffer.reserve<T>(math::divide_up(count, kRecordStride) * kRecordStride * size), size,
          is_interleaved};
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
