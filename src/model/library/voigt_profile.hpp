#pragma once

#include "expression/graph.hpp"

namespace bellfit::model::library {

/// A Cauchy distribution of that half width, convolved with a normal. Either width may be 0. It has two
/// derivatives.
expression::Symbol voigt_profile(expression::Symbol offset, expression::Symbol half_width,
                                 expression::Symbol sigma);

}  // namespace bellfit::model::library
