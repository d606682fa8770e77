#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo double_crystal_ball() {
  const auto density = [](const Site& site) {
    const auto [mean, sigma, alpha_left, n_left, alpha_right, n_right] = site.take<6>();
    const Symbol z = (site.x() - mean) / sigma;
    const PowerTail right(alpha_right, n_right);
    PowerTail own(alpha_left, n_left);
    own.a = choose(z < 0, own.a, right.a);
    own.n = choose(z < 0, own.n, right.n);
    return Density{own.log_density(abs(z))};
  };
  const auto log_mass = [](const Site& site, SymbolBox box) {
    const auto [mean, sigma, alpha_left, n_left, alpha_right, n_right] = site.take<6>();
    const Symbol lo = (box[0].lo - mean) / sigma;
    const Symbol hi = (box[0].hi - mean) / sigma;
    const PowerTail left(alpha_left, n_left);
    const PowerTail right(alpha_right, n_right);
    return log(sigma) + log_add(log_core_mass(max(lo, -left.a), min(hi, right.a)),
                                log_add(left.log_mass(-hi, -lo), right.log_mass(lo, hi)));
  };
  const auto start = [](const RoughShape& rough) {
    const Symbol alpha = rough.by_tail(1.4, 2.2, 0.9);
    const Symbol n = rough.by_tail(3, 3, 30);
    return Symbols{rough.centre, rough.width * rough.by_tail(0.85, 1, 0.7), alpha, n, alpha, n};
  };
  const auto landmarks = [](const Site& site) {
    const auto [mean, sigma, alpha_left, n_left, alpha_right] = site.take<5>();
    return Landmarks{
        .places = {site.x() - (mean - alpha_left * sigma), site.x() - (mean + alpha_right * sigma)},
        .stretch = {{mean, sigma}}};
  };
  const auto factor = [](const char* name, int partner) {
    return ParameterInfo{name, Role::kFactor, partner, kNone, /*is_positive=*/true};
  };
  return {.name = "doublecb",
          .formula = "a crystalball with a tail below z = -alpha_left, and one above z = alpha_right",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kNeedsWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"mean_*", Role::kLocation, 1},
                               {"sigma_*", Role::kWidth, 0},
                               factor("alpha_left", kNone),
                               factor("n_left", 2),
                               factor("alpha_right", kNone),
                               factor("n_right", 4)}),
          .density = density,
          .log_mass = log_mass,
          .start = start,
          .landmarks = landmarks};
}

}  // namespace bellfit::model::library
