// Fits whose columns are nearly, or at the maximum wholly, collinear.

#include <cmath>

#include "engine/problems.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

/// The last column is the sum of the others, and some noise.
Table nearly_collinear(int columns, double noise) {
  Dice dice(columns);
  Table values(columns, dice.normals(100, 0, noise));
  for (int c = 0; c + 1 < columns; ++c) {
    values[c] = dice.normals(100, 0, 1);
    for (int i = 0; i < 100; ++i) values.back()[i] += values[c][i];
  }
  return values;
}

DEVICE_TEST_CASE("collinear: a fit that starts off the maximum has the closed form's errors") {
  ModelOptions options;
  options.limit = {"mean_a=-99:99"};
  options.start = {"sigma_a=1.3"};
  for (const int columns : {2, 3, 5}) {
    CAPTURE(columns);
    const Fit fit = Engine(device, options, events_of(nearly_collinear(columns, 0.02))).fit();
    CHECK(fit.status == Status::kOk);
    CHECK(fit.errors[columns] == relative(fit.values[columns] / std::sqrt(200.0), 2e-3));
  }
}

DEVICE_TEST_CASE("collinear: errors that rounding would spoil are not given") {
  ModelOptions options;
  options.limit = {"mean_a=-99:99"};
  CHECK(Engine(device, options, events_of(nearly_collinear(2, 1e-4))).fit().status == Status::kSingular);
}

DEVICE_TEST_CASE("collinear: a covariance of lower rank is at its limit") {
  // Six events lie on three perpendicular axes, and have errors of 1. Along each, the best total variance is
  // the events' own, or 1 if that is more.
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const std::vector<double> mirror = dice.uniforms(3, 0.3, 1);
    const double norm = mirror[0] * mirror[0] + mirror[1] * mirror[1] + mirror[2] * mirror[2];
    const double variances[] = {dice.uniform(4, 9), dice.uniform(2, 3), dice.uniform(0.1, 0.9)};
    Table values(3);
    double expected = 0;
    for (int axis = 0; axis < 3; ++axis) {
      for (int c = 0; c < 3; ++c) {
        const double x =
            std::sqrt(3 * variances[axis]) * ((c == axis ? 1 : 0) - 2 * mirror[c] * mirror[axis] / norm);
        values[c].insert(values[c].end(), {x, -x});
      }
      const double total = std::max(variances[axis], 1.0);
      expected -= 3 * (std::log(2 * math::kPi * total) + variances[axis] / total);
    }
    Events events = events_of(values);
    events.errors = columns_of(Table(3, std::vector(6, 1.0)));
    const Fit fit = Engine(device, {}, events).fit();
    CAPTURE(seed);
    CHECK(fit.status == Status::kAtLimit);
    CHECK(fit.log_likelihood == Near{expected, 1e-5});
    CHECK(std::isnan(fit.errors[6]));
  }
}

DEVICE_TEST_CASE("collinear: a spread along a diagonal is found where no column has any of its own") {
  // Four events lie on two perpendicular axes, and have errors of 1. Only along the first is their variance
  // more than that.
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const double angle = dice.uniform(0.1, 3), wide = dice.uniform(1.02, 1.3),
                 narrow = dice.uniform(0.1, 0.6);
    const double a = std::sqrt(2 * wide), b = std::sqrt(2 * narrow), c = std::cos(angle), s = std::sin(angle);
    Events events = events_of({{a * c, -a * c, -b * s, b * s}, {a * s, -a * s, b * c, -b * c}});
    events.errors = columns_of(Table(2, std::vector(4, 1.0)));
    const Fit fit = Engine(device, {}, events).fit();
    CAPTURE(seed);
    CHECK(fit.status == Status::kAtLimit);
    CHECK(fit.log_likelihood == Near{-2 * (2 * std::log(2 * math::kPi) + std::log(wide) + 1 + narrow), 1e-5});
  }
}

}  // namespace
}  // namespace bellfit::test
