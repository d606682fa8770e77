#include "model/kernels/set_text.hpp"

#include <fmt/format.h>

#include <span>

#include "expression/cuda_text.hpp"
#include "model/kernels/kernel_text.hpp"

namespace bellfit::model {
namespace {

constexpr std::string_view kSets = R"(
extern "C" __global__ void {name}(const Arguments arguments) {{
  const long long number = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (number >= arguments.job_count) return;
  const SetJob job = arguments.set_jobs[number];
  if (job.constants == 0) return;
  double r[{registers}];
  bool failed = false;
{body}
  if (failed) job.constants[{first_result} * 32] = nan("");
}}
)";

}  // namespace

/// A group whose events have no extent gets one from Frame::extent, which is left to the tape.
std::string input_of_set(const Layout& layout, int number) {
  if (input::is_parameter(number)) return fmt::format("job.parameters[{} * job.stride]", number);
  if (number >= input::kField) return fmt::format("job.constants[{} * 32]", number - input::kField);
  if (number >= input::kBox) return (number - input::kBox) % 2 == 0 ? "-infinity()" : "infinity()";
  const int column = (number - GroupFacts::lo_input(0)) / 2;
  const bool is_lo = number == GroupFacts::lo_input(column);
  const double bound = is_lo ? layout.bounds[column].lo : layout.bounds[column].hi;
  if (std::isfinite(bound)) return fmt::format("{:a}", bound);
  return fmt::format("(failed |= !(job.lowest[{0}] < job.highest[{0}]), job.{1}[{0}])", column,
                     is_lo ? "lowest" : "highest");
}

std::optional<std::string> statements_of(const Layout& layout, const ScalarProgram& program) {
  if (program.length > kMostInstructionsOfSet) return std::nullopt;
  std::string body;
  for (const expression::Instruction& step : std::span(layout[program.code], program.length)) {
    const std::optional<std::string> line =
        step.operation == expression::Operation::kInput
            ? fmt::format("r[{}] = {};\n", step.result, input_of_set(layout, step.operands[0]))
            : expression::cuda_text({&step, 1}, expression::Functions::kLibrary);
    if (!line) return std::nullopt;
    body += *line;
  }
  return body;
}

std::string sets_text(const Layout& layout, Order order) {
  const ScalarProgram& program = densities_of(layout).passes[static_cast<int>(order)].set;
  std::optional<std::string> body = statements_of(layout, program);
  if (!body) return "";
  const int first = densities_of(layout).first_register;
  for (const int result : std::span(layout[program.results], program.result_count))
    *body += fmt::format("failed |= isnan(job.constants[{} * 32] = r[{}]);\n", first + result, result);
  return fmt::format(kSets, fmt::arg("name", KernelArguments::kNameOfSets),
                     fmt::arg("registers", program.register_count), fmt::arg("body", *body),
                     fmt::arg("first_result", first + layout[program.results][PassProgram::kIsModel]));
}

}  // namespace bellfit::model
