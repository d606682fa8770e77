#include "expression/vector_tape.hpp"

#include <algorithm>
#include <utility>

namespace bellfit::expression {
namespace {

/// A few dozen registers of so many rows stay in the fastest cache.
constexpr std::size_t kRowsInBlock = 128;

using Loop = void (*)(const double* a, const double* b, const double* c, std::size_t rows, double* result);

template <Operation kOperation>
void apply_to_rows(const double* a, const double* b, const double* c, std::size_t rows,
                   double* __restrict result) {
  for (std::size_t row = 0; row < rows; ++row) result[row] = apply(kOperation, a[row], b[row], c[row]);
}

template <int... kOperations>
constexpr std::array<Loop, kOperationCount> all_loops(std::integer_sequence<int, kOperations...> /*unused*/) {
  return {&apply_to_rows<static_cast<Operation>(kOperations)>...};
}

void run_block(std::span<const Instruction> code, std::span<const double* const> inputs,
               std::size_t first_row, std::size_t rows, double* registers) {
  static constexpr auto kLoops = all_loops(std::make_integer_sequence<int, kOperationCount>());
  for (const Instruction& step : code) {
    const auto operand = [&](int place) { return registers + step.operands[place] * kRowsInBlock; };
    double* const result = registers + step.result * kRowsInBlock;
    if (step.operation == Operation::kConstant) {
      std::fill_n(result, rows, step.constant);
    } else if (step.operation == Operation::kInput) {
      std::copy_n(inputs[step.operands[0]] + first_row, rows, result);
    } else {
      kLoops[static_cast<int>(step.operation)](operand(0), operand(1), operand(2), rows, result);
    }
  }
}

}  // namespace

VectorTape::VectorTape(const Graph& graph, const std::vector<Node>& roots)
    : tape_(graph, std::array{invariants_of(graph, roots, [](int) { return true; }), roots}) {}

void VectorTape::run(std::span<const double* const> inputs, std::size_t rows,
                     std::span<double* const> results) const {
  const std::span code(tape_.code);
  std::vector<double> registers(tape_.register_count * kRowsInBlock);
  run_block(code.first(tape_.stage_ends[0]), inputs, 0, kRowsInBlock, registers.data());
  for (std::size_t first = 0; first < rows; first += kRowsInBlock) {
    const std::size_t count = std::min(kRowsInBlock, rows - first);
    run_block(code.subspan(tape_.stage_ends[0]), inputs, first, count, registers.data());
    for (std::size_t root = 0; root < results.size(); ++root)
      std::copy_n(registers.data() + tape_.results[1][root] * kRowsInBlock, count, results[root] + first);
  }
}

}  // namespace bellfit::expression
