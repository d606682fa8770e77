#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo lognormal() {
  const auto normal_at = [](const Site& site, Symbol x) {
    const auto [median, s] = site.take<2>();
    return (log(max(x, 0)) - log(median)) / s;
  };
  const auto density = [=](const Site& site) {
    const Symbol z = normal_at(site, site.x());
    return Density{choose(site.x() > 0, z * z * -0.5 - log(site.x()), kMinusInfinity)};
  };
  const auto log_mass = [=](const Site& site, SymbolBox box) {
    return log(site.parameters[1]) + log_core_mass(normal_at(site, box[0].lo), normal_at(site, box[0].hi));
  };
  const auto start = [](const RoughShape& rough) {
    const Symbol mean = max(rough.mean, rough.width / 10);
    const Symbol variance = log1p(rough.width * rough.width / (mean * mean));
    return Symbols{mean * exp(variance * -0.5), sqrt(variance)};
  };
  const auto landmarks = [](const Site& site) {
    const auto [median, s] = site.take<2>();
    return Landmarks{.joints = {site.x()}, .stretch = {{median, median * min(s, 1)}}};
  };
  return {.name = "lognormal",
          .formula = "exp(-log(x/median_x)^2/(2*s^2))/x above x = 0",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"median_*", Role::kScale}, {"s", Role::kScale}}),
          .density = density,
          .log_mass = log_mass,
          .start = start,
          .landmarks = landmarks,
          .domain = ShapeInfo::kAboveZero};
}

}  // namespace bellfit::model::library
