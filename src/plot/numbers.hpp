#pragma once

// Numbers as a reader of a plot wants them.

#include <string>
#include <vector>

#include "bellfit/events.hpp"

namespace bellfit::plot {

/// The least of 1, 2 and 5 times a power of ten that is not below `least`.
double round_step(double least);

/// To so many significant digits, as in "−0.25" or "1.5×10⁻⁹".
std::string number_text(double value, int digits = 3);
/// Rounded to the second digit of `error`.
std::string value_text(double value, double error);
/// "3.0969 ± 0.0012", or the value alone if the error is not known.
std::string measurement_text(double value, double error);

struct Ticks {
  std::vector<double> places;
  std::vector<std::string> labels;
  std::string suffix;  ///< for the axis's name: any offset and power of ten that the labels leave out
};

/// At most about `most` round numbers in a range whose ends are finite and different.
Ticks ticks_for(Interval range, double most);

/// Powers of ten in a range above 0, with 2 and 5 between them where there is room.
Ticks logarithmic_ticks_for(Interval range, double most);

/// The range itself, or one around it if its ends are too close to tell apart.
Interval drawable(Interval range);

}  // namespace bellfit::plot
