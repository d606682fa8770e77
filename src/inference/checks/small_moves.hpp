#pragma once

// A fitted model with one variable changed a little, for derivatives by differences.

#include "inference/checks/expectation.hpp"

namespace bellfit::inference {

/// The size of a move, relative to what it takes to change the model.
inline constexpr double kRelativeStep = 1e-5;

/// A variable on a bound cannot, and neither can a meaningless one, which is NaN.
bool can_move(const Expectation& fit, int variable);
Expectation with_variable_moved(const Expectation& fit, int variable, std::int64_t group);

}  // namespace bellfit::inference
