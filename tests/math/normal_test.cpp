#include <vector>

#include "math/bivariate_normal.hpp"
#include "support/checks.hpp"
#include "support/integrals.hpp"

namespace bellfit::math {
namespace {

using test::Near;

struct SpanReference {
  double lo, hi, log_mass;
  std::vector<double> derivatives;  ///< over the mass; none where the range is too narrow for them
};
struct RectangleReference {
  double x_lo, x_hi, y_lo, y_hi, rho, log_mass;
  std::vector<double> derivatives;  ///< by y fastest
};
#include "math/normal_references.inc"

Span span_of(double lo, double hi) { return Span::of(lo, hi, 0, 1); }
Near near(long double expected, double tolerance) { return {expected, tolerance * (1 + std::abs(expected))}; }

TEST_CASE("normal: the mass of an interval and its derivatives match mpmath") {
  for (const SpanReference& reference : kSpans) {
    INFO(reference.lo, " to ", reference.hi);
    const Span span = span_of(reference.lo, reference.hi);
    CHECK(log_normal_mass(span) == near(reference.log_mass, 1e-14));
    double derivatives[kOrders];
    normal_mass_derivatives(span, log_normal_mass(span), derivatives);
    for (std::size_t order = 0; order < reference.derivatives.size(); ++order) {
      CHECK(derivatives[order] == near(reference.derivatives[order], 1e-10));
    }
  }
}

TEST_CASE("normal: the mass of a rectangle matches mpmath, whichever column comes first") {
  for (const RectangleReference& r : kRectangles) {
    INFO(r.x_lo, " to ", r.x_hi, " by ", r.y_lo, " to ", r.y_hi, " with rho ", r.rho);
    const Span x = span_of(r.x_lo, r.x_hi);
    const Span y = span_of(r.y_lo, r.y_hi);
    CHECK(Rectangle(x, y, r.rho).log_mass() == near(r.log_mass, 1e-12));
    CHECK(Rectangle(y, x, r.rho).log_mass() == near(r.log_mass, 1e-12));
    CHECK(Rectangle(x.mirrored(), y, -r.rho).log_mass() == near(r.log_mass, 1e-12));
  }
}

TEST_CASE("normal: the derivatives of a rectangle's mass match mpmath") {
  for (const RectangleReference& r : kRectangles) {
    if (r.derivatives.empty()) continue;
    const Rectangle rectangle(span_of(r.x_lo, r.x_hi), span_of(r.y_lo, r.y_hi), r.rho);
    double derivatives[kOrders * kOrders];
    rectangle.mass_derivatives(rectangle.log_mass(), derivatives);
    auto expected = r.derivatives.begin();
    for (int by_x = 0; by_x < kOrders; ++by_x) {
      for (int by_y = 0; by_x + by_y < kOrders; ++by_y) {
        INFO(r.x_lo, " to ", r.x_hi, " by ", r.y_lo, " to ", r.y_hi, " with rho ", r.rho, ": ", by_x, ", ",
             by_y);
        CHECK(derivatives[by_x * kOrders + by_y] == near(*expected++, 1e-8));
      }
    }
  }
}

TEST_CASE("normal: rectangles on a lattice match plain integration") {
  const Span spans[] = {span_of(-kInfinity, -3), span_of(-4, 0.5), span_of(-0.25, 0.25),
                        span_of(1, kInfinity),   span_of(2, 9),    span_of(-12, 7)};
  for (const double rho : {-0.99, -0.924, -0.76, -0.3, 0.05, 0.749, 0.9, 0.97}) {
    for (const Span& x : spans) {
      for (const Span& y : spans) {
        INFO(x.lo, " to ", x.hi, " by ", y.lo, " to ", y.hi, " with rho ", rho);
        const long double expected = std::log(test::bivariate_mass(x.lo, x.hi, y.lo, y.hi, rho));
        CHECK(Rectangle(x, y, rho).log_mass() == near(expected, 2e-12));
      }
    }
  }
}

}  // namespace
}  // namespace bellfit::math
