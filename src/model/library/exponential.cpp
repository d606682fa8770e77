#include "model/library/library.hpp"

namespace bellfit::model::library {

/// Each column is measured from the window's end, so that the exponent holds no large offset.
ShapeInfo exponential() {
  const auto parameters = [](std::span<const std::string> columns, int /*order*/) {
    std::vector<ParameterInfo> slopes(columns.size());
    for (int c = 0; c < std::ssize(columns); ++c)
      slopes[c] = {.name = "slope_" + columns[c], .role = Role::kSlope, .column = c};
    return slopes;
  };
  const auto density = [](const Site& site) {
    Symbol sum = site.x().constant(0);
    for (std::size_t c = 0; c < site.columns.size(); ++c)
      sum = sum + site.parameters[c] * (site.columns[c] - site.extents[c].lo);
    return Density{sum};
  };
  const auto log_mass = [](const Site& site, SymbolBox box) {
    Symbol sum = site.x().constant(0);
    for (std::size_t c = 0; c < box.size(); ++c) {
      const Symbol length = box[c].hi - box[c].lo;
      sum = sum + log(length) + site.parameters[c] * (box[c].lo - site.extents[c].lo) +
            (site.parameters[c] * length).then(expression::Operation::kLogExpIntegral);
    }
    return sum;
  };
  const auto start = [](const RoughShape& rough) {
    Symbols slopes;
    for (const RoughColumn& own : rough.columns)
      slopes.push_back(2 * slope_across(own) / (own.extent.hi - own.extent.lo));
    return slopes;
  };
  return {.name = "exp",
          .formula = "exp(slope_x*x)",
          .kind = ShapeInfo::kSlope,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kIgnored,
          .parameters = parameters,
          .density = density,
          .log_mass = log_mass,
          .start = start,
          .most_columns = kMaxColumns};
}

}  // namespace bellfit::model::library
