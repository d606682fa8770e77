#pragma once

// A pass over the events as the text of a CUDA kernel, which keeps its terms and its sums in registers.

#include <optional>
#include <string>

#include "model/bins.hpp"
#include "model/formulas/density_programs.hpp"

namespace bellfit::model {

/// The kernel's argument. The text declares the same.
struct KernelArguments {
  static constexpr const char* kName = "sum_pass";
  static constexpr const char* kNameOfSets = "complete_sets";
  static constexpr const char* kNameOfIntegrals = "integrate_sets";
  static constexpr int kThreadsInBlock = 128;

  /// Some events of one set, for `lanes_of_job` threads.
  struct Job {
    std::int64_t begin;
    std::int64_t end;
    std::int64_t shift;       ///< from an event back to its values and edges, which images share
    const double* constants;  ///< interleaved; null for no job
    const double* parameters;
    std::int64_t stride;  ///< of those
  };

  /// A set whose scalar tape is to be run, by one thread. If the tape must do it again, its first result is
  /// NaN.
  struct SetJob {
    const double* parameters;
    std::int64_t stride;   ///< of those
    double* constants;     ///< as in Job
    const double* lowest;  ///< of the events, in each column
    const double* highest;
  };

  std::int64_t job_count;
  const Job* jobs;
  const SetJob* set_jobs;  ///< for the kernels of set_text.hpp
  const double* columns[input::kEventCount];
  /// For each job, the sum of the logarithms and then the pairs'. The first is NaN if the tape must do it
  /// again, and `failed` is then raised.
  double* sums;
  std::int64_t* failed;
  bool averages_kinks = false;  ///< see Kinks
};

/// Where the rows are few or quickly done, a whole warp would spend most of its time on beginning and ending.
inline int lanes_of_job(const Layout& layout) {
  return layout.has_formula_shapes() && !layout.is_binned() ? math::kWarp : math::kWarp / 4;
}

/// Nothing if the program's own pass is as good, each event takes an integral, an operation has no short
/// form, or the sums are too many. For small images, what depends on only a pixel's row or only its column is
/// computed once for each.
std::optional<std::string> kernel_text(const Layout& layout, Order order, bins::ImageSize image = {});

}  // namespace bellfit::model
