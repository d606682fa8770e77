#include "model/library/library.hpp"

namespace bellfit::model::library {

ShapeInfo flat() {
  const auto log_mass = [](const Site& site, SymbolBox box) {
    Symbol sum = site.x().constant(0);
    for (const auto& [lo, hi] : box) sum = sum + log(hi - lo);
    return sum;
  };
  return {.name = "flat",
          .formula = "1",
          .kind = ShapeInfo::kSlope,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kIgnored,
          .parameters = named({}),
          .density = [](const Site& site) { return Density{site.x().constant(0)}; },
          .log_mass = log_mass,
          .start = [](const RoughShape&) { return Symbols(); },
          .most_columns = kMaxColumns};
}

}  // namespace bellfit::model::library
