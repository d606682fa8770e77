#include "model/library/library.hpp"
#include "model/library/voigt_profile.hpp"

namespace bellfit::model::library {

ShapeInfo voigt() {
  const auto density = [](const Site& site) {
    const auto [mean, width, sigma] = site.take<3>();
    return Density{mean.constant(0), voigt_profile(site.x() - mean, width / 2, sigma)};
  };
  const auto landmarks = [](const Site& site) {
    const auto [mean, width, sigma] = site.take<3>();
    return Landmarks{.stretch = {{mean, sigma + width / 2}}};
  };
  return {
      .name = "voigt",
      .formula = "a breitwigner convolved with a normal; either width may be 0",
      .kind = ShapeInfo::kPeak,
      .reach = ShapeInfo::kAnyWindow,
      .errors = ErrorsAre::kRefused,
      .parameters = named(
          {{"mean_*", Role::kLocation, 2}, {"width_*", Role::kWidth, 0, 2}, {"sigma_*", Role::kWidth, 0, 1}}),
      .density = density,
      .start =
          [](const RoughShape& rough) {
            return Symbols{rough.centre, rough.width * 0.7, rough.width * 0.7};
          },
      .landmarks = landmarks,
      .is_valid = [](const Site& site) { return site.parameters[1] + site.parameters[2] > 0; },
      .further_limits = "not both 0"};
}

}  // namespace bellfit::model::library
