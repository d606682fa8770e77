#include "model/formulas/kernel_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "expression/cuda_text.hpp"

namespace bellfit::model {
namespace {

constexpr std::string_view kKernel = R"({helpers}
struct Job {{ long long begin, end, shift; const double* constants; }};
struct SetJob {{ const double* parameters; long long stride; double* constants; const double* lowest; const double* highest; }};
struct Arguments {{ long long job_count; const Job* jobs; const SetJob* set_jobs; const double* columns[{columns}]; double* sums; long long* failed; }};
__device__ const int kFields[] = {{{fields}0}};

extern "C" __global__ void __launch_bounds__({threads}) {name}(const Arguments arguments) {{
{sets}
  __shared__ double shared[{threads} / {lanes}][{shared} | 1];
  const int lane = threadIdx.x % {lanes};
  const unsigned members = (~0U >> (32 - {lanes})) << (threadIdx.x % 32 - lane);
  const long long number = ((long long)blockIdx.x * {threads} + threadIdx.x) / {lanes};
  if (number >= arguments.job_count) return;
  const Job job = arguments.jobs[number];
  if (job.constants == 0) return;
  double* const constants = shared[threadIdx.x / {lanes}];
  for (int i = lane; i < {field_count}; i += {lanes}) constants[i] = job.constants[kFields[i] * 32];
  __syncwarp(members);

  double sums[{width}] = {{}};
  double r[{values}];
  bool failed = false;
{loops}
  double* const results = arguments.sums + number * {width};
#pragma unroll
  for (int i = {width} - 1; i >= 0; --i) {{
    for (int distance = {lanes} / 2; distance > 0; distance /= 2) sums[i] += __shfl_xor_sync(members, sums[i], distance);
    failed |= isnan(sums[i]);
    if (lane == 0) results[i] = sums[i];
  }}
  if (__any_sync(members, failed) && lane == 0) {{
    results[0] = nan("");
    *arguments.failed = 1;
  }}
}}
)";

constexpr std::string_view kSets = R"(
  if (arguments.jobs == 0) {{
    const long long number = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (number >= arguments.job_count) return;
    const SetJob job = arguments.set_jobs[number];
    if (job.constants == 0) return;
    double r[{registers}];
    bool failed = false;
{body}
    if (failed) job.constants[{first_result} * 32] = nan("");
    return;
  }}
)";

/// A group whose events have no extent gets one from Frame::extent, which is left to the tape.
std::string input_of_set(int number) {
  if (input::is_parameter(number)) return fmt::format("job.parameters[{} * job.stride]", number);
  if (number >= input::kField) return fmt::format("job.constants[{} * 32]", number - input::kField);
  const int column = (number - GroupFacts::lo_input(0)) / 2;
  return fmt::format("(failed |= job.lowest[{0}] == job.highest[{0}], job.{1}[{0}])", column,
                     number == GroupFacts::lo_input(column) ? "lowest" : "highest");
}

std::optional<std::string> text_of_sets(const Layout& layout, const ScalarProgram& program) {
  constexpr int kMostInstructions = 2000;
  if (!layout.is_binned() || program.length > kMostInstructions) return std::nullopt;
  std::string body;
  for (const expression::Instruction& step : std::span(layout[program.code], program.length)) {
    const std::optional<std::string> line =
        step.operation == expression::Operation::kInput
            ? fmt::format("r[{}] = {};\n", step.result, input_of_set(step.operands[0]))
            : expression::cuda_text({&step, 1});
    if (!line) return std::nullopt;
    body += *line;
  }
  const int first = densities_of(layout).first_register;
  for (const int result : std::span(layout[program.results], program.result_count))
    body += fmt::format("failed |= isnan(job.constants[{} * 32] = r[{}]);\n", first + result, result);
  return fmt::format(kSets, fmt::arg("registers", program.register_count), fmt::arg("body", body),
                     fmt::arg("first_result", first + layout[program.results][PassProgram::kIsModel]));
}

/// The barriers in the loops keep the set's constants in shared memory. In registers they would crowd out the
/// sums.
constexpr std::string_view kLoopOverEvents = R"(
  for (long long event = job.begin + lane; event < job.end; event += {lanes}) {{
    asm volatile("" ::: "memory");
{body}
  }}
)";

/// The rows' terms go through shared memory, and each lane keeps those of its column.
constexpr std::string_view kLoopsOverImage = R"(
  double* const of_rows = constants + {field_count};
  for (int row = lane; row < {height}; row += {lanes}) {{
    const long long event = job.begin + row * {width};
{of_row}
  }}
  __syncwarp(members);
  for (int column = lane; column < {width}; column += {lanes}) {{
    long long event = job.begin + column;
{of_column}
#pragma unroll 1
    for (int row = 0; row < {height}; ++row, event += {width}) {{
      asm volatile("" ::: "memory");
{of_pixel}
    }}
  }}
)";

/// What a value differs with. Several of these are their bits together.
enum Reach : unsigned { kNothing = 0, kColumn = 1, kRow = 2, kEvent = kColumn | kRow };

class KernelWriter {
 public:
  /// Gives each value a register of its own, so that the statements can be put in other loops.
  KernelWriter(const Layout& layout, const PassProgram& pass)
      : layout_(layout), pass_(pass), program_(pass.events) {
    std::vector<int> value_in(program_.rows);
    for (int row = 0; row < program_.input_count; ++row) {
      value_in[row] = row;
      reaches_.push_back(row < program_.varying_count ? reach_of(layout[program_.inputs][row]) : kNothing);
    }
    for (expression::Instruction step : std::span(layout[program_.code], program_.length)) {
      unsigned reach = kNothing;
      for (int& operand : std::span(step.operands, expression::operand_count(step.operation)))
        reach |= reaches_[operand = value_in[operand]];
      step.result = value_in[step.result] = static_cast<int>(reaches_.size());
      reaches_.push_back(reach);
      code_.push_back(step);
    }
    for (const int row : std::span(layout[program_.results], program_.result_count))
      results_.push_back(value_in[row]);
  }

  std::optional<std::string> text(bins::ImageSize image) const {
    constexpr int kMostSharedNumbers = 6000;  // in a block
    constexpr int kMostPixels = 1024;         // An image must not be cut into slices.
    const int lanes = lanes_of_job(layout_);
    const int room = kMostSharedNumbers / (KernelArguments::kThreadsInBlock / lanes);
    if (field_count() >= room || !expression::cuda_text(code_)) return std::nullopt;
    const std::vector<int> kept = rows_terms();
    const std::int64_t with_rows = field_count() + std::ssize(kept) * image.height;
    const bool is_split = image.pixels() > 0 && image.pixels() <= kMostPixels && with_rows < room;
    std::string fields;
    for (int row = program_.varying_count; row < program_.input_count; ++row)
      fields += fmt::format("{}, ", layout_[program_.inputs][row] - input::kField);
    return fmt::format(
        kKernel, fmt::arg("helpers", expression::kCudaHelpers), fmt::arg("columns", input::kEventCount),
        fmt::arg("sets", text_of_sets(layout_, pass_.set).value_or("")), fmt::arg("fields", fields),
        fmt::arg("threads", KernelArguments::kThreadsInBlock), fmt::arg("lanes", lanes),
        fmt::arg("name", KernelArguments::kName), fmt::arg("field_count", field_count()),
        fmt::arg("shared", is_split ? with_rows : field_count()), fmt::arg("width", 1 + pass_.pair_count),
        fmt::arg("values", reaches_.size()),
        fmt::arg("loops", is_split
                              ? loops_over(image, kept)
                              : fmt::format(kLoopOverEvents, fmt::arg("lanes", lanes),
                                            fmt::arg("body", statements({kNothing, kColumn, kRow, kEvent}) +
                                                                 additions()))));
  }

 private:
  int field_count() const { return program_.input_count - program_.varying_count; }
  bool is_place(int number) const {
    return layout_.is_binned() && number < input::kCovariate + bins::variance(layout_.columns);
  }
  unsigned reach_of(int number) const {
    if (!is_place(number)) return kEvent;
    const int column = number < input::kCovariate ? number - input::kValue : (number - input::kCovariate) / 2;
    return column == 0 ? kColumn : kRow;
  }

  std::string load_of(int row) const {
    const int number = layout_[program_.inputs][row];
    if (row >= program_.varying_count) return fmt::format("constants[{}]", row - program_.varying_count);
    if (number == input::kWeight && layout_.weighting == Weighting::kNone) return "1";
    return fmt::format("arguments.columns[{}][event{}]", number - input::kValue,
                       is_place(number) ? " - job.shift" : "");
  }
  /// Those that give the values with these reaches.
  std::string statements(std::initializer_list<unsigned> wanted) const {
    const auto is_wanted = [&](int value) { return std::ranges::count(wanted, reaches_[value]) > 0; };
    std::string loads;
    for (int row = 0; row < program_.input_count; ++row)
      loads += is_wanted(row) ? fmt::format("r[{}] = {};\n", row, load_of(row)) : "";
    std::vector<expression::Instruction> own = code_;
    std::erase_if(own, [&](const expression::Instruction& step) { return !is_wanted(step.result); });
    return loads + expression::cuda_text(own).value();
  }
  std::string additions() const {
    std::string text = fmt::format("sums[0] += r[{}];\n", results_[PassProgram::kLogDensity]);
    for (int i = 0; i < pass_.pair_count; ++i) {
      const SummedPair& pair = layout_[pass_.pairs][i];
      text += fmt::format("sums[{}] += r[{}] * r[{}];\n", 1 + i, results_[pair.first_result],
                          results_[pair.second_result]);
    }
    return text;
  }

  /// The values that differ only with the row, and that each pixel needs.
  std::vector<int> rows_terms() const {
    std::vector<int> used = results_;
    for (const expression::Instruction& step : code_) {
      if (reaches_[step.result] == kEvent)
        used.insert(used.end(), step.operands, step.operands + expression::operand_count(step.operation));
    }
    std::erase_if(used, [&](int value) { return reaches_[value] != kRow; });
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    return used;
  }
  std::string loops_over(bins::ImageSize image, std::span<const int> kept) const {
    std::string stores;
    std::string loads;
    for (std::int64_t i = 0; i < std::ssize(kept); ++i) {
      stores += fmt::format("of_rows[{} + row] = r[{}];\n", i * image.height, kept[i]);
      loads += fmt::format("r[{}] = of_rows[{} + row];\n", kept[i], i * image.height);
    }
    return fmt::format(kLoopsOverImage, fmt::arg("field_count", field_count()),
                       fmt::arg("lanes", lanes_of_job(layout_)), fmt::arg("width", image.width),
                       fmt::arg("height", image.height),
                       fmt::arg("of_row", statements({kNothing, kRow}) + stores),
                       fmt::arg("of_column", statements({kNothing, kColumn})),
                       fmt::arg("of_pixel", loads + statements({kNothing, kEvent}) + additions()));
  }

  const Layout& layout_;
  const PassProgram& pass_;
  const RowProgram& program_;
  std::vector<expression::Instruction> code_;
  std::vector<unsigned> reaches_;  ///< of each value: the inputs, and then the instructions' results
  std::vector<int> results_;
};

}  // namespace

bool generates_sets(const Layout& layout, Order order) {
  return text_of_sets(layout, densities_of(layout).passes[static_cast<int>(order)].set).has_value();
}

std::optional<std::string> kernel_text(const Layout& layout, Order order, bins::ImageSize image) {
  constexpr int kMostPairs = 600;  // Beyond these limits it compiles for a minute, and is mostly spills.
  constexpr int kMostInstructions = 8000;
  const PassProgram& pass = densities_of(layout).passes[static_cast<int>(order)];
  if (densities_of(layout).event_result_count > 0 || pass.pair_count > kMostPairs ||
      pass.events.length > kMostInstructions)
    return std::nullopt;
  return KernelWriter(layout, pass).text(image);
}

}  // namespace bellfit::model
