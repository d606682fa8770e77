#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo student() {
  const auto density = [](const Site& site) {
    const auto [mean, sigma, given] = site.take<3>();
    const Symbol nu = choose(given < kHuge, given, kHuge);
    const Symbol z = (site.x() - mean) / sigma;
    return Density{(nu + 1) * -0.5 * log1p(z * z / nu)};
  };
  // With fewer degrees of freedom, a noticeable part of the mass lies beyond the range of doubles.
  const auto is_valid = [](const Site& site) { return site.parameters[2] > (site.is_bounded ? 0 : 0.08); };
  return {.name = "student",
          .formula = "(1+z^2/nu)^(-(nu+1)/2)",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"mean_*", Role::kLocation, 1},
                               {"sigma_*", Role::kWidth, 0},
                               {"nu", Role::kFactor, kNone, kNone, /*is_positive=*/true}}),
          .density = density,
          .start =
              [](const RoughShape& rough) {
                return Symbols{rough.centre, rough.width * 0.8, rough.width.constant(4)};
              },
          .landmarks = around_peak,
          .is_valid = is_valid,
          .further_limits = "nu > 0.08 without a window"};
}

}  // namespace bellfit::model::library
