#include "model/library/library.hpp"

namespace bellfit::model::library {
namespace {

/// Of the density, times tau.
Symbol log_decay(const Site& site, Symbol x) {
  const Symbol tau = site.parameters[0];
  const Symbol exact = choose(x < 0, kMinusInfinity, -x / tau);
  if (site.errors.empty()) return exact;
  return choose(site.errors[0] > 0, log_exgauss(x, sqrt(site.errors[0]), tau) + log(tau), exact);
}

/// Of the mass above x. Errors add the normal's own to what the density gives.
Symbol log_survival(const Site& site, Symbol x) {
  const Symbol exact = -max(x, 0) / site.parameters[0];
  if (site.errors.empty()) return exact;
  const Symbol smeared = log_add(log_decay(site, x), log_erfc(x / sqrt(2 * site.errors[0])) - math::kLn2);
  return choose(site.errors[0] > 0 && abs(x) < kHuge, smeared, exact);
}

}  // namespace

ShapeInfo decay() {
  const auto log_mass = [](const Site& site, SymbolBox box) {
    const Symbol from = log_survival(site, box[0].lo);
    const Symbol fall = from - log_survival(site, box[0].hi);
    // 1 - exp(-fall), which must not cancel for a long lifetime.
    const Symbol part = choose(fall < 1e-4, fall * (1 - fall / 2 * (1 - fall / 3)), 1 - exp(-fall));
    return log(site.parameters[0]) + from + log(part);
  };
  const auto start = [](const RoughShape& rough) {
    return Symbols{max(rough.mean - max(rough.extent.lo, 0), rough.width / 4)};
  };
  return {.name = "decay",
          .formula = "exp(-x/tau_x) from x = 0 on",
          .kind = ShapeInfo::kSlope,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kConvolved,
          .parameters = named({{"tau_*", Role::kScale}}),
          .density = [](const Site& site) { return Density{log_decay(site, site.x())}; },
          .log_mass = log_mass,
          .start = start,
          .landmarks =
              [](const Site& site) {
                return Landmarks{.stretch = {{site.x().constant(0), site.parameters[0]}}};
              },
          .domain = ShapeInfo::kFromZero};
}

}  // namespace bellfit::model::library
