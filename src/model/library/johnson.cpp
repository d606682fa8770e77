#include "model/library/library.hpp"

namespace bellfit::model::library {

/// gamma + delta asinh(z) is a standard normal.
ShapeInfo johnson() {
  const auto normal_at = [](const Site& site, Symbol x) {
    const auto [mean, sigma, gamma, delta] = site.take<4>();
    return gamma + delta * ((x - mean) / sigma).then(expression::Operation::kAsinh);
  };
  const auto density = [=](const Site& site) {
    const Symbol z = (site.x() - site.parameters[0]) / site.parameters[1];
    const Symbol normal = normal_at(site, site.x());
    return Density{(normal * normal + log1p(z * z)) * -0.5};
  };
  const auto log_mass = [=](const Site& site, SymbolBox box) {
    return log(site.parameters[1] / site.parameters[3]) +
           log_core_mass(normal_at(site, box[0].lo), normal_at(site, box[0].hi));
  };
  const auto start = [](const RoughShape& rough) {
    return Symbols{rough.centre, rough.width * 1.3, rough.width.constant(0), rough.width.constant(1.5)};
  };
  return {
      .name = "johnson",
      .formula = "exp(-(gamma+delta*asinh(z))^2/2)/sqrt(1+z^2)",
      .kind = ShapeInfo::kPeak,
      .reach = ShapeInfo::kAnyWindow,
      .errors = ErrorsAre::kRefused,
      .parameters = named(
          {{"mean_*", Role::kLocation, 1}, {"sigma_*", Role::kWidth, 0}, {"gamma"}, {"delta", Role::kScale}}),
      .density = density,
      .log_mass = log_mass,
      .start = start,
      .landmarks = around_peak};
}

}  // namespace bellfit::model::library
