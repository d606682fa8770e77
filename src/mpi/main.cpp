// bellfit-mpi: rank 0 is the plain program, and the others compute for it.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "bellfit/errors.hpp"
#include "cli/arguments.hpp"
#include "cli/program.hpp"

namespace {

/// MPI's default error handler ends the job when a call fails, so no result needs checking.
class MpiCluster final : public bellfit::Cluster {
 public:
  MpiCluster() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank_on_node_);
    MPI_Comm_free(&node);
  }

  int rank() const { return rank_; }
  int size() const override { return size_; }
  int rank_on_node() const override { return rank_on_node_; }

  void send(int rank, std::span<const std::byte> bytes) override { transfer(MPI_Isend, rank, bytes); }
  void receive(int rank, std::span<std::byte> bytes) override { transfer(MPI_Irecv, rank, bytes); }

 private:
  void transfer(const auto& start, int rank, auto bytes) {
    constexpr std::size_t kLargestMessage = 1 << 30;  // MPI counts in an int.
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), kLargestMessage);
      std::unique_lock lock(one_thread_);
      MPI_Request request = MPI_REQUEST_NULL;
      start(bytes.data(), static_cast<int>(count), MPI_BYTE, rank, 0, MPI_COMM_WORLD, &request);
      wait(request, lock);
      bytes = bytes.subspan(count);
    }
  }

  /// MPI_Wait spins, and rank 0 waits for every other rank at once while it has work of its own.
  static void wait(MPI_Request& request, std::unique_lock<std::mutex>& lock) {
    constexpr int kLongestPause = 500;
    for (int done = 0, pause = 0;; pause = std::min(pause + 1, kLongestPause)) {
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      if (done != 0) return;
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(pause));
      lock.lock();
    }
  }

  int rank_ = 0;
  int size_ = 1;
  int rank_on_node_ = 0;
  std::mutex one_thread_;
};

/// The tasks of the Slurm step that started this process, unless mpirun did. Where srun offers no PMIx, Open
/// MPI 5 makes each of them a job of one rank, in silence.
long tasks_of_slurm_step() {
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  const bool is_from_mpirun =
      std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("MPI_LOCALNRANKS") != nullptr;
  return tasks == nullptr || is_from_mpirun ? 1 : std::strtol(tasks, nullptr, 10);
}

}  // namespace

int main(int argc, char** argv) {
  bellfit::cli::occupy_standard_descriptors();
  const long tasks = tasks_of_slurm_step();  // before MPI_Init, which sets variables of its own
  int threading = MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
  MpiCluster cluster;
  int status = 0;
  try {
    if (threading < MPI_THREAD_SERIALIZED) {
      throw bellfit::RunError("this MPI does not allow threads; use one that has MPI_THREAD_SERIALIZED");
    }
    if (cluster.size() == 1 && tasks > 1) {
      std::fprintf(
          stderr,
          "bellfit: error: Slurm started %ld tasks, but MPI has not joined them, so each would do the whole "
          "job. Use srun --mpi=pmix, or mpirun; for separate jobs, use bellfit\n",
          tasks);
      status = bellfit::cli::kBadInput;
    } else if (cluster.rank() == 0) {
      status = bellfit::cli::run_program(argc, argv, &cluster);
      bellfit::dismiss(cluster);
    } else {
      bellfit::serve(cluster);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bellfit: error: rank %d: %s\n", cluster.rank(), error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
