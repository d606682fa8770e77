#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo exp_polynomial() {
  const auto density = [](const Site& site) {
    const Symbol u = site.across(site.x());
    Symbol power = u.constant(1);
    Symbol sum = u.constant(0);
    for (const Symbol coefficient : site.parameters) {
      power = power * u;
      sum = sum + coefficient * power;
    }
    return Density{sum};
  };
  return {
      .name = "exppoly",
      .formula = "exp(the sum of ck*u^k)",
      .kind = ShapeInfo::kCurved,
      .reach = ShapeInfo::kEndsAtEvents,
      .errors = ErrorsAre::kRefused,
      .parameters = numbered({"c"}),
      .density = density,
      .start = [](const RoughShape& rough) { return with_zeros(slope_across(rough), rough.parameter_count); },
      .most_order = kMostOrder};
}

}  // namespace bellfit::model::library
