#include "model/library/library.hpp"

namespace bellfit::model::library {
namespace {

/// The sum of b_k B_kN(t). Each order of the basis follows from the one before.
Symbol bernstein_sum(const Site& site, const Symbols& coefficients, Symbol x) {
  const Symbol t = (site.across(x) + 1) / 2;
  Symbols basis{t.constant(1)};
  while (basis.size() < coefficients.size()) {
    basis.push_back(basis.back() * t);
    for (std::size_t k = basis.size() - 2; k > 0; --k) basis[k] = basis[k] * (1 - t) + basis[k - 1] * t;
    basis[0] = basis[0] * (1 - t);
  }
  Symbol sum = t.constant(0);
  for (std::size_t k = 0; k < basis.size(); ++k) sum = sum + coefficients[k] * basis[k];
  return sum;
}

}  // namespace

ShapeInfo bernstein() {
  const auto density = [](const Site& site) {
    Symbols coefficients{site.x().constant(1)};
    coefficients.insert(coefficients.end(), site.parameters.begin(), site.parameters.end());
    return Density{site.x().constant(0), bernstein_sum(site, coefficients, site.x())};
  };
  // The primitive is such a sum of the next order, with the running sums as its coefficients.
  const auto log_mass = [](const Site& site, SymbolBox box) {
    Symbols sums{site.x().constant(0), site.x().constant(1)};
    for (const Symbol coefficient : site.parameters) sums.push_back(sums.back() + coefficient);
    const Symbol step = (site.extents[0].hi - site.extents[0].lo) / static_cast<double>(sums.size() - 1);
    return log((bernstein_sum(site, sums, box[0].hi) - bernstein_sum(site, sums, box[0].lo)) * step);
  };
  const auto start = [](const RoughShape& rough) {
    Symbols values;
    for (int k = 1; k <= rough.parameter_count; ++k)
      values.push_back(exp(max(min(slope_across(rough), 2), -2) * (2.0 * k / rough.parameter_count)));
    return values;
  };
  return {.name = "bernstein",
          .formula = "the sum of bk*BkN((u+1)/2), with b0 = 1",
          .kind = ShapeInfo::kCurved,
          .reach = ShapeInfo::kEndsAtEvents,
          .errors = ErrorsAre::kRefused,
          .parameters = numbered({.name = "b", .is_positive = true}),
          .density = density,
          .log_mass = log_mass,
          .start = start,
          .most_order = kMostOrder};
}

}  // namespace bellfit::model::library
