#include "model/formulas/kernel_text.hpp"

#include <fmt/format.h>

#include <span>

#include "expression/cuda_text.hpp"

namespace bellfit::model {
namespace {

/// The barrier in the loop keeps the set's constants in shared memory. In registers they would crowd out the
/// sums.
constexpr std::string_view kKernel = R"({helpers}
struct Job {{ long long begin, end; const double* constants; }};
struct Arguments {{ long long job_count; const Job* jobs; const double* columns[{columns}]; double* sums; long long* failed; }};
__device__ const int kFields[] = {{{fields}0}};

extern "C" __global__ void __launch_bounds__({warps} * 32) {name}(const Arguments arguments) {{
  __shared__ double shared[{warps}][{field_count} + 1];
  const int lane = threadIdx.x % 32;
  const long long number = (long long)blockIdx.x * {warps} + threadIdx.x / 32;
  if (number >= arguments.job_count) return;
  const Job job = arguments.jobs[number];
  if (job.constants == 0) return;
  double* const constants = shared[threadIdx.x / 32];
  for (int i = lane; i < {field_count}; i += 32) constants[i] = job.constants[kFields[i] * 32];
  __syncwarp();

  double sums[{width}] = {{}};
  bool failed = false;
  for (long long event = job.begin + lane; event < job.end; event += 32) {{
    asm volatile("" ::: "memory");
    double r[{rows}];
{body}
  }}
  double* const results = arguments.sums + number * {width};
#pragma unroll
  for (int i = {width} - 1; i >= 0; --i) {{
    for (int distance = 16; distance > 0; distance /= 2) sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
    failed |= isnan(sums[i]);
    if (lane == 0) results[i] = sums[i];
  }}
  if (__any_sync(~0U, failed) && lane == 0) {{
    results[0] = nan("");
    *arguments.failed = 1;
  }}
}}
)";

std::string load_of(const Layout& layout, const RowProgram& program, int row) {
  const int number = layout[program.inputs][row];
  if (row >= program.varying_count) return fmt::format("constants[{}]", row - program.varying_count);
  if (number == input::kWeight && layout.weighting == Weighting::kNone) return "1";
  return fmt::format("arguments.columns[{}][event]", number - input::kValue);
}

}  // namespace

std::optional<std::string> kernel_text(const Layout& layout, Order order) {
  constexpr int kMostPairs = 600;  // Beyond these limits it compiles for a minute, and is mostly spills.
  constexpr int kMostInstructions = 8000;
  constexpr int kMostInputs = 1500;  // that a block's shared memory holds
  const PassProgram& pass = densities_of(layout).passes[static_cast<int>(order)];
  const RowProgram& program = pass.events;
  const auto code = expression::cuda_text(std::span(layout[program.code], program.length));
  if (!code || densities_of(layout).event_result_count > 0 || pass.pair_count > kMostPairs ||
      program.length > kMostInstructions || program.input_count > kMostInputs)
    return std::nullopt;

  std::string fields;
  std::string body;
  for (int row = 0; row < program.input_count; ++row) {
    if (row >= program.varying_count)
      fields += fmt::format("{}, ", layout[program.inputs][row] - input::kField);
    body += fmt::format("r[{}] = {};\n", row, load_of(layout, program, row));
  }
  const int* const results = layout[program.results];
  body += *code + fmt::format("sums[0] += r[{}];\n", results[PassProgram::kLogDensity]);
  for (int i = 0; i < pass.pair_count; ++i) {
    const SummedPair& pair = layout[pass.pairs][i];
    body += fmt::format("sums[{}] += r[{}] * r[{}];\n", 1 + i, results[pair.first_result],
                        results[pair.second_result]);
  }
  return fmt::format(
      kKernel, fmt::arg("helpers", expression::kCudaHelpers), fmt::arg("columns", input::kEventCount),
      fmt::arg("fields", fields), fmt::arg("warps", KernelArguments::kWarpsInBlock),
      fmt::arg("name", KernelArguments::kName),
      fmt::arg("field_count", program.input_count - program.varying_count),
      fmt::arg("width", 1 + pass.pair_count), fmt::arg("rows", program.rows), fmt::arg("body", body));
}

}  // namespace bellfit::model
