#pragma once

#include <string>
#include <vector>

namespace bellfit {

/// A shape of the library, in words, for a column called x. z is (x - mean_x) / sigma_x, and u runs from -1
/// to 1 across the window.
struct ShapeDescription {
  std::string name;     ///< as a model names it: "voigt", "chebyshev(N)"
  std::string density;  ///< up to its normaliser
  std::vector<std::string> parameters;
  std::vector<std::string> limits;  ///< of the parameters, the column and the window
  std::string errors;               ///< what it makes of --errors: "convolved", "ignored" or "refused"
};

std::vector<ShapeDescription> list_shapes();

}  // namespace bellfit
