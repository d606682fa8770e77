#pragma once

// A tape as plain data, and the loop that runs it on one set of inputs. That is how a parameter map runs on
// either device. vector_tape.hpp runs the same instructions on many rows at once.

#include "expression/operations.hpp"
#include "math/record.hpp"

namespace bellfit::expression {

struct Instruction {
  Operation operation = Operation::kConstant;
  int result = 0;        ///< a register
  int operands[3] = {};  ///< registers; for kInput, the first is the input's number
  double constant = 0;
};

/// `input(number)` gives an input's value.
template <class Input>
BELLFIT_HD inline void run(const Instruction* code, int length, const Input& input, math::Vector registers) {
  for (const Instruction* step = code; step < code + length; ++step) {
    const int count = operand_count(step->operation);
    const auto operand = [&](int place) { return place < count ? registers[step->operands[place]] : 0; };
    registers[step->result] = count > 0 ? apply_any(step->operation, operand(0), operand(1), operand(2))
                              : step->operation == Operation::kInput ? input(step->operands[0])
                                                                     : step->constant;
  }
}

}  // namespace bellfit::expression
