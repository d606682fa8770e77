#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo power() {
  // In log x it is an exponential. From 0, it has an integral only for an index above -1.
  const auto log_mass = [](const Site& site, SymbolBox box) {
    const Symbol rate = site.parameters[0] + 1;
    const auto [lo, hi] = box[0];
    const Symbol length = log1p((hi - lo) / lo);
    const Symbol between =
        rate * log(lo) + log(length) + (rate * length).then(expression::Operation::kLogExpIntegral);
    return choose(equal(lo, 0), rate * log(hi) - log(rate), between);
  };
  // From 0, the mean is (index + 1) / (index + 2) of the way.
  const auto start = [](const RoughShape& rough) {
    const Symbol tilt = max(min(rough.tilt(), 0.9), -0.9);
    return Symbols{choose(rough.extent.lo > 0, tilt * 2, (1 + tilt) / (1 - tilt) - 1)};
  };
  return {.name = "power",
          .formula = "x^index",
          .kind = ShapeInfo::kCurved,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"index"}}),
          .density = [](const Site& site) { return Density{scaled(site.parameters[0], log(site.x()))}; },
          .log_mass = log_mass,
          .start = start,
          .domain = ShapeInfo::kOnlyPositive};
}

}  // namespace bellfit::model::library
