#pragma once

#include <cstddef>
#include <span>

namespace bellfit {

/// Processes of one build that share a job, such as MPI's ranks. Rank 0 runs the job with the cluster in its
/// RunOptions, one job at a time, and the others `serve`. Results are the bytes that one process would give.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int size() const = 0;
  /// Among the ranks on this machine. It chooses this rank's GPU.
  virtual int rank_on_node() const = 0;

  /// Each `send` meets a `receive` of the same size, in order. Rank 0 talks to each other rank from another
  /// thread.
  virtual void send(int rank, std::span<const std::byte> bytes) = 0;
  virtual void receive(int rank, std::span<std::byte> bytes) = 0;
};

/// Computes for rank 0, which also gets the failures, until it calls `dismiss`.
void serve(Cluster& cluster);
void dismiss(Cluster& cluster);

}  // namespace bellfit
