#pragma once

// The kernels that work on a set of a model of formulas before its events are visited. They take
// KernelArguments::SetJobs. A text is empty where the model has no such kernel.

#include <optional>
#include <string>

#include "model/formulas/density_programs.hpp"

namespace bellfit::model {

/// A warp takes each set's numerical integrals. Where it is in any doubt, it leaves a mass of NaN for the
/// Integrator, and raises KernelArguments::failed. It serves one column with known breaks, and at most 32
/// panels.
std::string integrals_text(const Layout& layout, Order order);
/// A thread runs each set's scalar tape.
std::string sets_text(const Layout& layout, Order order);

// The parts that they share.

/// A longer tape is not written out.
inline constexpr int kMostInstructionsOfSet = 2000;

/// The expression for an input that is the same for all events.
std::string input_of_set(const Layout& layout, int number);
/// Statements on an array `r`.
std::optional<std::string> statements_of(const Layout& layout, const ScalarProgram& program);

}  // namespace bellfit::model
