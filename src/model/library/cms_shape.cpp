#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo cms_shape() {
  const auto density = [](const Site& site) {
    const auto [turn, beta, gamma] = site.take<3>();
    return Density{log_erfc((turn - site.x()) * beta) - gamma * (site.x() - site.extents[0].lo)};
  };
  const auto start = [](const RoughShape& rough) {
    const Symbol length = rough.extent.hi - rough.extent.lo;
    const Symbol turn = rough.extent.lo + (rough.mean - rough.extent.lo) * rough.by_tail(0.5, 1, 0.2);
    return Symbols{turn, rough.by_tail(5, 3, 12) / length,
                   (rough.by_tail(1.5, 3, 0.5) - 2 * slope_across(rough)) / length};
  };
  return {.name = "cmsshape",
          .formula = "erfc((turn_x-x)*beta)*exp(-gamma*x)",
          .kind = ShapeInfo::kCurved,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kRefused,
          .parameters = named({{"turn_*"}, {"beta"}, {"gamma"}}),
          .density = density,
          .start = start,
          .landmarks = [](const Site& site) { return Landmarks{.places = {site.x() - site.parameters[0]}}; }};
}

}  // namespace bellfit::model::library
