#pragma once

#include "model/inputs.hpp"
#include "model/shapes.hpp"

namespace bellfit::model {

inline constexpr int kMostStartRegisters = 2 * kMaxShapeParameters;

BELLFIT_HD inline double start_input(const Frame& frame, const Guess& guess, int number) {
  if (input::is_parameter(number)) return frame.given(number);
  if (number < input::kValue) return frame.facts().input(number);
  if (number == input::kTail) return static_cast<int>(guess.tail);
  if (number == input::kLeansHigh) return guess.leans_high ? 1 : 0;
  if (number >= input::kGuessedRho) return guess.rho[number - input::kGuessedRho];
  const int c = (number - input::kGuess) / input::kGuessFields;
  const double fields[] = {guess.centre[c], guess.width[c], guess.centre[c] + guess.mean_offset[c],
                           frame.typical_error(c), frame.events.hi(c)};
  return fields[(number - input::kGuess) % input::kGuessFields];
}

/// Sets a component's shape, at the beginning of `own`, from roughly where its events are.
BELLFIT_OUTLINED void start_component(const Frame& frame, int k, const Guess& guess, Vector own) {
  const Layout& layout = frame.layout;
  if (!layout.has_formula_shapes())
    return Shapes::visit(layout.components[k].shape, [&](auto shape) { shape.start(frame, guess, own); });
  const ScalarProgram& program = layout.traits[k].start;
  double registers[kMostStartRegisters];
  expression::run(
      layout[program.code], program.length, [&](int number) { return start_input(frame, guess, number); },
      Vector(registers));
  for (int i = 0; i < layout.components[k].size; ++i) own[i] = registers[layout[program.results][i]];
}

}  // namespace bellfit::model
