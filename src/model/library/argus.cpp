#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo argus() {
  const auto density = [](const Site& site) {
    const auto [end, c] = site.take<2>();
    const Symbol v = (end - site.x()) * (end + site.x()) / (end * end);
    return Density{choose(v > 0 && site.x() > 0, log(site.x()) + log(v) / 2 + c * v, kMinusInfinity)};
  };
  // The end starts just above the events, since log L cannot tell how to reach one beyond it. The
  // highest may also be a peak's, which gives other maxima below them.
  const auto start = [](const RoughShape& rough) {
    return Symbols{
        rough.highest_event + (rough.extent.hi - rough.extent.lo) * rough.by_tail(0.0003, 0.003, -0.005),
        rough.mean.constant(-1)};
  };
  const auto landmarks = [](const Site& site) {
    const Symbol end = site.parameters[0];
    return Landmarks{.joints = {site.x() - end}, .support = {{end.constant(0), 2 * end}}};
  };
  return {.name = "argus",
          .formula = "x*sqrt(v)*exp(c*v) from x = 0 to end_x, with v = 1-(x/end_x)^2",
          .kind = ShapeInfo::kCurved,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"end_*"}, {"c"}}),
          .density = density,
          .start = start,
          .landmarks = landmarks,
          .is_valid = [](const Site& site) { return site.parameters[0] > 0; },
          .further_limits = "end_x > 0",
          .domain = ShapeInfo::kFromZero};
}

}  // namespace bellfit::model::library
