#include "model/kernels/kernel_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "expression/cuda_text.hpp"
#include "model/kernels/set_text.hpp"
#include "model/kernels/traced_pass.hpp"
#include "model/mixture.hpp"
#include "model/summed_pairs.hpp"

namespace bellfit::model {
namespace {

using expression::Functions;

/// A field below 0 stands for a parameter. Without weights, the events' densities are multiplied, and the
/// product's exponent is moved to an integer. In adding up the lanes' sums, each round halves both the lanes
/// that share a sum and the sums that a lane holds, so 8 sums take 7 shuffles, and not 24.
constexpr std::string_view kKernel = R"({helpers}
struct Job {{ long long begin, end, shift; const double* constants; const double* parameters; long long stride; }};
struct SetJob {{ const double* parameters; long long stride; double* constants; const double* lowest; const double* highest; }};
struct Arguments {{ long long job_count; const Job* jobs; const SetJob* set_jobs; const double* columns[{columns}]; double* sums; long long* failed; bool averages_kinks; }};
__device__ const int kFields[] = {{{fields}0}};
{sets}
extern "C" __global__ void __launch_bounds__({threads}) {name}(const Arguments arguments) {{
  __shared__ double shared[{threads} / {lanes}][{shared} | 1];
  const int lane = threadIdx.x % {lanes};
  const unsigned members = (~0U >> (32 - {lanes})) << (threadIdx.x % 32 - lane);
  const long long number = ((long long)blockIdx.x * {threads} + threadIdx.x) / {lanes};
  if (number >= arguments.job_count) return;
  const Job job = arguments.jobs[number];
  if (job.constants == 0) return;
  double* const constants = shared[threadIdx.x / {lanes}];
  for (int i = lane; i < {field_count}; i += {lanes})
    constants[i] = kFields[i] < 0 ? job.parameters[~kFields[i] * job.stride] : job.constants[kFields[i] * 32];
  __syncwarp(members);

  double sums[{width} + {lanes}] = {{}};
  double r[{values}];
  bool failed = false;
  double mantissa = 1;
  int exponent = 0;
  const auto multiply = [&](double density) {{
    const double product = mantissa * density;
    const unsigned high = __double2hiint(product);
    failed |= high - 0x01000000 >= 0x7e000000;
    exponent += (high >> 20) - 1023;
    mantissa = with_high_word((high & 0xfffff) | 0x3ff00000, product);
  }};
{setup}
{loops}
  sums[0] += quick_log(mantissa) + exponent * kLn2;
  double* const results = arguments.sums + number * {width};
#pragma unroll
  for (int first = 0; first < {width}; first += {lanes}) {{
#pragma unroll
    for (int half = 1; half < {lanes}; half *= 2) {{
      const bool is_upper = (lane & half) != 0;
#pragma unroll
      for (int i = first; i < first + {lanes}; i += 2 * half) {{
        const double lower = sums[i], upper = sums[i + half];
        if (i < {width}) sums[i] = (is_upper ? upper : lower) + __shfl_xor_sync(members, is_upper ? lower : upper, half);
      }}
    }}
    if (first + lane >= {width}) continue;
    results[first + lane] = sums[first];
    failed |= !isfinite(sums[first]);
  }}
  if (__any_sync(members, failed) && lane == 0) {{
    results[0] = nan("");
    *arguments.failed = 1;
  }}
}}
)";

/// In a loop, this keeps the set's constants in shared memory. In registers, many would crowd out the sums.
constexpr std::string_view kBarrier = R"(asm volatile("" ::: "memory");)";

constexpr std::string_view kLoopOverEvents = R"(
  for (long long event = job.begin + lane; event < job.end; event += {lanes}) {{
    {barrier}
{body}
  }}
)";

/// The rows' terms go through shared memory, and each lane keeps those of its column.
constexpr std::string_view kLoopsOverImage = R"(
  double* const of_rows = constants + {constant_count};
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
      {barrier}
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
      if (row >= program_.varying_count) constants_.push_back(row);
    }
    for (expression::Instruction step : std::span(layout[program_.code], program_.length)) {
      unsigned reach = kNothing;
      for (int& operand : std::span(step.operands, expression::operand_count(step.operation)))
        reach |= reaches_[operand = value_in[operand]];
      step.result = value_in[step.result] = static_cast<int>(reaches_.size());
      reaches_.push_back(reach);
      if (reach == kNothing && step.operation != expression::Operation::kConstant) {
        constants_.push_back(step.result);
        setup_.push_back(step);
      } else {
        code_.push_back(step);
      }
    }
    for (const int row : std::span(layout[program_.results], program_.result_count))
      results_.push_back(value_in[row]);
  }

  /// `sets` is the text of the kernels that come before this one.
  std::optional<std::string> text(bins::ImageSize image, const std::string& sets) const {
    constexpr int kMostSharedNumbers = 6000;  // in a block
    constexpr int kMostPixels = 1024;         // An image must not be cut into slices.
    const int lanes = lanes_of_job(layout_);
    const int room = kMostSharedNumbers / (KernelArguments::kThreadsInBlock / lanes);
    if (std::ssize(constants_) >= room || !expression::cuda_text(code_, Functions::kQuick))
      return std::nullopt;
    const std::vector<int> kept = rows_terms();
    const std::int64_t with_rows = std::ssize(constants_) + std::ssize(kept) * image.height;
    const bool is_split = image.pixels() > 0 && image.pixels() <= kMostPixels && with_rows < room;
    std::string fields;
    for (const int number : std::span(layout_[program_.inputs] + program_.varying_count, field_count()))
      fields += fmt::format("{}, ", input::is_parameter(number) ? ~number : number - input::kField);
    return fmt::format(kKernel, fmt::arg("helpers", expression::cuda_helpers()),
                       fmt::arg("columns", input::kEventCount), fmt::arg("sets", sets),
                       fmt::arg("fields", fields), fmt::arg("threads", KernelArguments::kThreadsInBlock),
                       fmt::arg("lanes", lanes), fmt::arg("name", KernelArguments::kName),
                       fmt::arg("field_count", field_count()),
                       fmt::arg("shared", is_split ? with_rows : std::ssize(constants_)),
                       fmt::arg("width", 1 + pass_.pair_count), fmt::arg("values", reaches_.size()),
                       fmt::arg("setup", setup()),
                       fmt::arg("loops", is_split ? loops_over(image, kept) : loop_over_events()));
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
    if (number == input::kWeight && layout_.weighting == Weighting::kNone) return "1";
    return fmt::format("arguments.columns[{}][event{}]", number - input::kValue,
                       is_place(number) ? " - job.shift" : "");
  }
  /// Those that give the values with these reaches. The constants come from shared memory.
  std::string statements(std::initializer_list<unsigned> wanted) const {
    const auto is_wanted = [&](int value) { return std::ranges::count(wanted, reaches_[value]) > 0; };
    std::string loads;
    for (int row = 0; row < program_.varying_count; ++row)
      loads += is_wanted(row) ? fmt::format("r[{}] = {};\n", row, load_of(row)) : "";
    for (std::size_t i = 0; i < constants_.size(); ++i)
      loads += is_wanted(constants_[i]) ? fmt::format("r[{}] = constants[{}];\n", constants_[i], i) : "";
    std::vector<expression::Instruction> own = code_;
    std::erase_if(own, [&](const expression::Instruction& step) { return !is_wanted(step.result); });
    return loads + expression::cuda_text(own, Functions::kQuick).value();
  }
  /// Computes the constants that the set's record lacks.
  std::string setup() const {
    if (setup_.empty()) return "";
    std::string stores;
    for (std::size_t i = field_count(); i < constants_.size(); ++i)
      stores += fmt::format("constants[{}] = r[{}];\n", i, constants_[i]);
    return fmt::format("if (lane == 0) {{\n{}{}{}}}\n__syncwarp(members);", statements({kNothing}),
                       expression::cuda_text(setup_, Functions::kLibrary).value(), stores);
  }
  /// A curvature counts as the own product before it does, and so shares its register.
  std::string additions() const {
    std::string text = layout_.weighting == Weighting::kNone
                           ? fmt::format("sums[0] += r[{}];\nmultiply(r[{}]);\n", results_[PassProgram::kTop],
                                         results_[PassProgram::kSum])
                           : fmt::format("sums[0] += r[{}];\n", results_[PassProgram::kLogDensity]);
    bool joins_last = false;
    for (int i = 0; i < pass_.pair_count; ++i) {
      const SummedPair& pair = layout_[pass_.pairs][i];
      text += fmt::format("sums[{}] += r[{}] * r[{}];\n", joins_last ? i : 1 + i, results_[pair.first_result],
                          results_[pair.second_result]);
      joins_last = pair.kind == PairKind::kOwnProduct && pair.has_curvature;
    }
    return text;
  }

  std::string loop_over_events() const {
    constexpr int kNumbersInRegisters = 48;
    constexpr int kTurnsAhead = 4;
    std::string prefetches;
    for (int row = 0; row < program_.varying_count && !layout_.is_binned(); ++row) {
      if (const std::string load = load_of(row); load != "1") {
        prefetches += fmt::format("asm volatile(\"prefetch.global.L1 [%0];\" :: \"l\"(&{} + {}));\n", load,
                                  kTurnsAhead * lanes_of_job(layout_));
      }
    }
    const bool is_crowded = pass_.pair_count + std::ssize(constants_) > kNumbersInRegisters;
    return fmt::format(
        kLoopOverEvents, fmt::arg("lanes", lanes_of_job(layout_)),
        fmt::arg("barrier", is_crowded ? kBarrier : ""),
        fmt::arg("body", prefetches + statements({kNothing, kColumn, kRow, kEvent}) + additions()));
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
    return fmt::format(kLoopsOverImage, fmt::arg("constant_count", constants_.size()),
                       fmt::arg("barrier", kBarrier), fmt::arg("lanes", lanes_of_job(layout_)),
                       fmt::arg("width", image.width), fmt::arg("height", image.height),
                       fmt::arg("of_row", statements({kNothing, kRow}) + stores),
                       fmt::arg("of_column", statements({kNothing, kColumn})),
                       fmt::arg("of_pixel", loads + statements({kNothing, kEvent}) + additions()));
  }

  const Layout& layout_;
  const PassProgram& pass_;
  const RowProgram& program_;
  std::vector<expression::Instruction> setup_;  ///< those that only the set's constants reach
  std::vector<expression::Instruction> code_;   ///< the others
  std::vector<int>
      constants_;  ///< the values in shared memory: the set's own, and then the results of `setup_`
  std::vector<unsigned> reaches_;  ///< of each value: the inputs, and then the instructions' results
  std::vector<int> results_;
};

/// The program's own passes are better for log L alone, and once the sums spill from the registers.
std::optional<std::string> text_of_compiled_shapes(const Layout& layout, Order order) {
  constexpr int kMostSums = 140;
  int sums = 0;
  each_summed_pair(layout, order,
                   [&](PairKind kind, int, int, bool) { sums += kind == PairKind::kCurvature ? 0 : 1; });
  if (order == Order::kValue || sums > kMostSums || needs_only_moments(layout)) return std::nullopt;
  const std::optional<TracedPass> pass = trace_pass(layout, order);
  return pass ? KernelWriter(*pass->layout, pass->program).text({}, "") : std::nullopt;
}

}  // namespace

std::optional<std::string> kernel_text(const Layout& layout, Order order, bins::ImageSize image) {
  if (!layout.has_formula_shapes()) return text_of_compiled_shapes(layout, order);
  constexpr int kMostPairs = 600;  // Beyond these limits it compiles for a minute, and is mostly spills.
  constexpr int kMostInstructions = 8000;
  const PassProgram& pass = densities_of(layout).passes[static_cast<int>(order)];
  if (densities_of(layout).event_result_count > 0 || pass.pair_count > kMostPairs ||
      pass.events.length > kMostInstructions)
    return std::nullopt;
  return KernelWriter(layout, pass).text(image, integrals_text(layout, order) + sets_text(layout, order));
}

}  // namespace bellfit::model
