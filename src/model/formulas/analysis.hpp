#pragma once

// What can be read off a formula's graph.

#include "model/catalogue.hpp"

namespace bellfit::model {

/// Takes the logarithm of as much of a formula as its products, powers and exponentials allow.
Density as_density(Symbol formula);

/// Its joints, and the places where it may have a narrow peak, in these columns.
Landmarks landmarks_of(Symbol formula, std::span<const Symbol> columns);

/// A condition, which does not depend on the columns, under which the formula is nowhere negative in the
/// window.
Symbol is_surely_positive(Symbol formula, const Site& site);

/// Where a function vanishes, if it is a straight line in that input.
std::optional<Symbol> straight_root(Symbol function, Symbol input);

bool depends_on(Symbol expression, Symbol input);

}  // namespace bellfit::model
