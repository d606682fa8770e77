#pragma once

// Running the tapes of density_programs.hpp.

#include "expression/lanes.hpp"
#include "model/formulas/density_programs.hpp"

namespace bellfit::model {

namespace lanes = expression::lanes;

/// The inputs that are the same on all lanes; see inputs.hpp.
struct FormulaInputs {
  math::Vector parameters;
  math::Vector constants;
  GroupFacts facts;
  Interval box[kMaxColumns];
  double event[input::kEventCount] = {};
  const double* event_results = nullptr;  ///< of its integrals
  double outer[input::kAxisFields] = {};  ///< of an integral's second axis

  BELLFIT_HD double operator()(int number) const {
    if (input::is_parameter(number)) return parameters[number];
    if (number < input::kValue) return facts.input(number);
    if (input::is_of_event(number)) return event[number - input::kValue];
    if (number >= input::kEventResult) return event_results[number - input::kEventResult];
    if (number >= input::kField) return constants[number - input::kField];
    if (number >= input::kAxis) return outer[number - input::of_axis(1, input::kPlace)];
    const Interval side = box[(number - input::kBox) / 2];
    return (number - input::kBox) % 2 == 0 ? side.lo : side.hi;
  }
};

/// The results of a scalar program, which are valid as long as its registers are left alone.
class ScalarResults {
 public:
  BELLFIT_INLINE ScalarResults(const Layout& layout, const ScalarProgram& program, math::Vector registers)
      : layout_(layout), program_(program), registers_(registers) {}

  template <class Inputs>
  BELLFIT_HD void compute(const Inputs& inputs) const {
    expression::run(layout_[program_.code], program_.length, inputs, registers_);
  }
  BELLFIT_INLINE double operator[](int result) const { return registers_[layout_[program_.results][result]]; }
  BELLFIT_INLINE int size() const { return program_.result_count; }

 private:
  const Layout& layout_;
  const ScalarProgram& program_;
  math::Vector registers_;
};

class RowMachine {
 public:
  /// Computes all that is the same on every lane, in RowProgram::rows rows of scratch memory.
  BELLFIT_OUTLINED_ON_LANES RowMachine(const Layout& layout, const RowProgram& program,
                                       const FormulaInputs& inputs, double* rows)
      : layout_(layout), program_(program), rows_(rows) {
    for (int i = program.varying_count; i < program.input_count; ++i)
      lanes::fill(row(i), inputs(layout[program.inputs][i]));
    lanes::run(layout[program.code], program.setup_length, rows);
  }

  BELLFIT_ON_LANES double* row(std::int64_t number) const { return rows_ + number * lanes::kPitch; }
  /// Once the varying inputs are in their rows.
  BELLFIT_ON_LANES void run() const {
    lanes::run(layout_[program_.code] + program_.setup_length, program_.length - program_.setup_length,
               rows_);
  }
  BELLFIT_ON_LANES const double* result(int number) const { return row(layout_[program_.results][number]); }

 private:
  const Layout& layout_;
  const RowProgram& program_;
  double* rows_;
};

}  // namespace bellfit::model
