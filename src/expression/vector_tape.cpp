#include "expression/vector_tape.hpp"

#include <algorithm>
#include <utility>

#include "math/vector_loops.hpp"

namespace bellfit::expression {
namespace {

/// A few dozen registers of so many rows stay in the fastest cache.
constexpr std::size_t kRowsInBlock = 128;

using Loop = void (*)(const double* a, const double* b, const double* c, std::size_t rows, double* result);

template <Operation kOperation>
BELLFIT_INLINE void apply_to_rows(const double* a, const double* b, const double* c, std::size_t rows,
                                  double* __restrict result) {
  // An operand that is not used may point at the last few rows of a column.
  constexpr int kUsed = operand_count(kOperation);
  for (std::size_t row = 0; row < rows; ++row)
    result[row] = apply(kOperation, a[row], kUsed > 1 ? b[row] : 0, kUsed > 2 ? c[row] : 0);
}
template <Operation kOperation>
BELLFIT_LEAF void apply_in_vectors(const double* a, const double* b, const double* c, std::size_t rows,
                                   double* __restrict result) {
  apply_to_rows<kOperation>(a, b, c, rows, result);
}

/// The others call the maths library, and gain nothing from wider vectors.
constexpr bool is_elementary(Operation operation) {
  using enum Operation;
  return operation <= kSqrt || (operation >= kAdd && operation <= kDivide) ||
         (operation >= kMin && operation <= kOr) || operation == kSelect;
}
template <Operation kOperation>
void apply_to_block(const double* a, const double* b, const double* c, std::size_t rows, double* result) {
  if constexpr (is_elementary(kOperation)) {
    apply_in_vectors<kOperation>(a, b, c, rows, result);
  } else {
    apply_to_rows<kOperation>(a, b, c, rows, result);
  }
}

template <int... kOperations>
constexpr std::array<Loop, kOperationCount> all_loops(std::integer_sequence<int, kOperations...> /*unused*/) {
  return {&apply_to_block<static_cast<Operation>(kOperations)>...};
}

/// A register that holds an input only points into its column.
class Registers {
 public:
  explicit Registers(int count) : memory_(count * kRowsInBlock), values_(count, memory_.data()) {}

  const double* operator[](int number) const { return values_[number]; }

  void run(std::span<const Instruction> code, std::span<const double* const> inputs, std::size_t first_row,
           std::size_t rows) {
    static constexpr auto kLoops = all_loops(std::make_integer_sequence<int, kOperationCount>());
    for (const Instruction& step : code) {
      const auto [a, b, c] = step.operands;
      double* const result = memory_.data() + step.result * kRowsInBlock;
      if (step.operation == Operation::kConstant) {
        std::fill_n(result, rows, step.constant);
      } else if (step.operation != Operation::kInput) {
        kLoops[static_cast<int>(step.operation)](values_[a], values_[b], values_[c], rows, result);
      }
      values_[step.result] = step.operation == Operation::kInput ? inputs[a] + first_row : result;
    }
  }

 private:
  std::vector<double> memory_;
  std::vector<const double*> values_;
};

}  // namespace

VectorTape::VectorTape(const Graph& graph, const std::vector<Node>& roots)
    : tape_(graph, std::array{invariants_of(graph, roots, [](int) { return true; }), roots}) {}

void VectorTape::run(std::span<const double* const> inputs, std::size_t rows,
                     std::span<double* const> results) const {
  const std::span code(tape_.code);
  Registers registers(tape_.register_count);
  registers.run(code.first(tape_.stage_ends[0]), inputs, 0, kRowsInBlock);
  for (std::size_t first = 0; first < rows; first += kRowsInBlock) {
    const std::size_t count = std::min(kRowsInBlock, rows - first);
    registers.run(code.subspan(tape_.stage_ends[0]), inputs, first, count);
    for (std::size_t root = 0; root < results.size(); ++root)
      std::copy_n(registers[tape_.results[1][root]], count, results[root] + first);
  }
}

}  // namespace bellfit::expression
