#include "model/library/library.hpp"

namespace bellfit::model::library {

/// On its own or in a sum, it is compiled: see shapes/crystal_ball.hpp.
ShapeInfo crystal_ball() {
  // In widths from the mean, towards the tail.
  const auto distance = [](const Site& site, Symbol x) {
    const auto [mean, sigma, alpha] = site.take<3>();
    return (x - mean) * (choose(alpha < 0, 1, -1) / sigma);
  };
  const auto density = [=](const Site& site) {
    return Density{
        PowerTail(abs(site.parameters[2]), site.parameters[3]).log_density(distance(site, site.x()))};
  };
  const auto log_mass = [=](const Site& site, SymbolBox box) {
    const PowerTail tail(abs(site.parameters[2]), site.parameters[3]);
    const Symbol one = distance(site, box[0].lo);
    const Symbol other = distance(site, box[0].hi);
    return log(site.parameters[1]) + log_add(log_core_mass(min(one, other), min(max(one, other), tail.a)),
                                             tail.log_mass(min(one, other), max(one, other)));
  };
  const auto start = [](const RoughShape& rough) {
    return Symbols{rough.centre, rough.width, rough.by_tail(1.2, 2.4, 1.7) * choose(rough.leans_high, -1, 1),
                   rough.by_tail(3, 3, 30)};
  };
  const auto landmarks = [](const Site& site) {
    const auto [mean, sigma, alpha] = site.take<3>();
    return Landmarks{.places = {site.x() - (mean - alpha * sigma)}, .stretch = {{mean, sigma}}};
  };
  const auto is_valid = [](const Site& site) {
    const Symbol alpha = abs(site.parameters[2]);
    return alpha > 0 && (alpha > kHuge || site.parameters[3] > 0);
  };
  return {.name = "crystalball",
          .formula =
              "exp(-z^2/2) above z = -alpha, and exp(-alpha^2/2)*(1-(z+alpha)*alpha/n)^-n below; a negative "
              "alpha mirrors it",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kNeedsWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"mean_*", Role::kLocation, 1},
                               {"sigma_*", Role::kWidth, 0},
                               {"alpha", Role::kFactor},
                               {"n", Role::kFactor, 2}}),
          .density = density,
          .log_mass = log_mass,
          .start = start,
          .landmarks = landmarks,
          .is_valid = is_valid,
          .further_limits = "alpha != 0; n > 0"};
}

}  // namespace bellfit::model::library
