#pragma once

#include <string>

namespace bellfit {

/// A name for an expression, as in {"r", "hypot(x,y)"}. docs/expressions.md describes the language.
struct Formula {
  std::string name;
  std::string expression;
};

}  // namespace bellfit
