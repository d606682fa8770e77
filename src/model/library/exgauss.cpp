#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo exgauss() {
  const auto density = [](const Site& site) {
    const auto [mean, sigma, tau] = site.take<3>();
    return Density{log_exgauss(site.x() - mean, sigma, tau)};
  };
  const auto start = [](const RoughShape& rough) {
    const Symbol tau = rough.width * choose(rough.leans_high, 0.9, -0.9);
    return Symbols{rough.centre - 0.7 * tau, rough.width * 0.7, tau};
  };
  return {.name = "exgauss",
          .formula = "a normal convolved with a decay; a negative tau_x mirrors it",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"mean_*", Role::kLocation, 1}, {"sigma_*", Role::kWidth, 0}, {"tau_*"}}),
          .density = density,
          .start = start,
          .landmarks = around_peak};
}

}  // namespace bellfit::model::library
