#include "model/library/library.hpp"

namespace bellfit::model::library {
namespace {

/// T_0 to T_order.
Symbols chebyshev_terms(Symbol u, std::size_t order) {
  Symbols terms{u.constant(1), u};
  for (std::size_t k = 2; k <= order; ++k) terms.push_back(2 * u * terms[k - 1] - terms[k - 2]);
  return terms;
}

}  // namespace

ShapeInfo chebyshev() {
  const auto density = [](const Site& site) {
    const Symbols terms = chebyshev_terms(site.across(site.x()), site.parameters.size());
    Symbol sum = terms[0];
    for (std::size_t k = 1; k < terms.size(); ++k) sum = sum + site.parameters[k - 1] * terms[k];
    return Density{sum.constant(0), sum};
  };
  const auto log_mass = [](const Site& site, SymbolBox box) {
    const auto primitive = [&](Symbol x) {
      const Symbols terms = chebyshev_terms(site.across(x), site.parameters.size() + 1);
      Symbol sum = terms[1] + site.parameters[0] * terms[2] / 4;
      for (int k = 2; k <= std::ssize(site.parameters); ++k)
        sum = sum + site.parameters[k - 1] * (terms[k + 1] / (2 * k + 2) - terms[k - 1] / (2 * k - 2));
      return sum;
    };
    return log((primitive(box[0].hi) - primitive(box[0].lo)) * (site.extents[0].hi - site.extents[0].lo) / 2);
  };
  const auto is_surely_positive = [](const Site& site) {
    Symbol sum = site.x().constant(0);
    for (const Symbol coefficient : site.parameters) sum = sum + abs(coefficient);
    return sum <= 1;
  };
  return {.name = "chebyshev",
          .formula = "1 + the sum of ck*Tk(u)",
          .kind = ShapeInfo::kCurved,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kRefused,
          .parameters = numbered({"c"}),
          .density = density,
          .log_mass = log_mass,
          .start =
              [](const RoughShape& rough) {
                return with_zeros(max(min(3 * rough.tilt(), 0.7), -0.7), rough.parameter_count);
              },
          .further_limits = "the whole model is nowhere negative",
          .is_surely_positive = is_surely_positive,
          .most_order = kMostOrder};
}

}  // namespace bellfit::model::library
