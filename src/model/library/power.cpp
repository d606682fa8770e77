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
  // The index that gives the events' mean, by bisection.
  const auto start = [](const RoughShape& rough) {
    constexpr int kHalvings = 10;
    constexpr double kNearZero = 1e-6;
    const Symbol lo = max(rough.extent.lo, kNearZero * rough.extent.hi);
    const Symbol length = log(rough.extent.hi / lo);
    const auto log_moment = [&](Symbol rate) {
      return (rate * length).then(expression::Operation::kLogExpIntegral);
    };
    Symbol index = lo.constant(0);
    Symbol step = 2 + 8 / length;
    for (int halving = 0; halving < kHalvings; ++halving, step = step * 0.6)
      index =
          index + choose(log_moment(index + 2) - log_moment(index + 1) < log(rough.mean / lo), step, -step);
    return Symbols{choose(rough.extent.lo > 0, index, max(index, -0.9))};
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
