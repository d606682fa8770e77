#pragma once

// A pass over the events as the text of one CUDA kernel, which keeps its terms and its sums in registers.

#include <optional>
#include <string>

#include "model/formulas/density_programs.hpp"

namespace bellfit::model {

/// The kernel's argument. The text declares the same.
struct KernelArguments {
  static constexpr const char* kName = "sum_pass";
  static constexpr int kWarpsInBlock = 4;

  /// Some events of one set, for a warp.
  struct Job {
    std::int64_t begin;
    std::int64_t end;
    const double* constants;  ///< interleaved; null for no job
  };

  std::int64_t job_count;
  const Job* jobs;
  const double* columns[input::kEventCount];
  /// For each job, the sum of the logarithms and then the pairs'. The first is NaN if the tape must do it
  /// again, and `failed` is then raised.
  double* sums;
  std::int64_t* failed;
};

/// Nothing if each event takes an integral, an operation has no short form, or the sums are too many.
std::optional<std::string> kernel_text(const Layout& layout, Order order);

}  // namespace bellfit::model
