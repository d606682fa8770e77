#pragma once

#include <optional>

#include "model/formulas/density_programs.hpp"

namespace bellfit::model {

/// A pass over the events for a sum of compiled shapes, in the form that a model of formulas has. Its inputs
/// are the set's constants and amplitudes. It does not serve a set with an absent component, or one whose
/// events must each be renormalised.
struct TracedPass {
  std::shared_ptr<const Layout> layout;  ///< a copy with the program's tables
  PassProgram program;
};

/// Nothing for so many columns that the sums would not fit in registers.
std::optional<TracedPass> trace_pass(const Layout& layout, Order order);

}  // namespace bellfit::model
