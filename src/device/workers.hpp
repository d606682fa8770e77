#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "bellfit/device.hpp"

namespace bellfit::device {

/// Hands a finished chunk on. Runs on the calling thread, in the order in which the chunks were made.
using Delivery = std::function<void()>;
/// Computes one chunk on the given worker, whose device is current.
using Chunk = std::function<Delivery(std::size_t worker)>;
/// Makes the next chunk, or an empty function after the last. Runs on one thread at a time.
using ChunkSource = std::function<Chunk()>;

/// Runs all chunks on one worker thread per entry of `devices`. Making, computing and delivering overlap, and
/// only a few chunks exist at any time, so memory does not grow with their number. The first exception from
/// any of the three stops the run and is rethrown here, after the workers have ended. While it waits, the
/// calling thread runs `idle` ten times a second, which may throw too.
void run_chunks(
    std::span<const Device> devices, const ChunkSource& source, const std::function<void()>& idle = [] {});

}  // namespace bellfit::device
