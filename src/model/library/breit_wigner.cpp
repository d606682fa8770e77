#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo breit_wigner() {
  const auto density = [](const Site& site) {
    const auto [mean, width] = site.take<2>();
    return Density{-log((site.x() - mean) * (site.x() - mean) + width * width / 4)};
  };
  // The difference of two arc tangents as one angle, which does not cancel far from the peak.
  const auto log_mass = [](const Site& site, SymbolBox box) {
    constexpr double kAsGoodAsInfinity = 1e60;
    const auto [mean, width] = site.take<2>();
    const Symbol half = width / 2;
    const Symbol lo = max(box[0].lo, -kAsGoodAsInfinity);
    const Symbol hi = min(box[0].hi, kAsGoodAsInfinity);
    return log(
        (half * (hi - lo)).then(expression::Operation::kAtan2, half * half + (hi - mean) * (lo - mean)) /
        half);
  };
  return {.name = "breitwigner",
          .formula = "1/((x-mean_x)^2+width_x^2/4)",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"mean_*", Role::kLocation, 1}, {"width_*", Role::kWidth, 0}}),
          .density = density,
          .log_mass = log_mass,
          .start =
              [](const RoughShape& rough) {
                return Symbols{rough.centre, rough.width * 1.5};
              },
          .landmarks = around_peak};
}

}  // namespace bellfit::model::library
