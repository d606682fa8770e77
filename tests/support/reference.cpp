#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <stdexcept>

namespace bellfit::test {
namespace {

using Matrix = std::vector<std::vector<Real>>;
using Values = std::span<const Real>;
using Density = std::function<Real(std::int64_t row)>;

/// Hands out the parameters in their order.
class Cursor {
 public:
  explicit Cursor(Values values) : rest_(values) {}
  Values take(std::size_t count) {
    if (count > rest_.size()) throw std::logic_error("the reference model has more parameters");
    const Values taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

 private:
  Values rest_;
};

struct Group {
  const Events& events;
  std::int64_t first;
  std::int64_t end;

  Group(const Events& all, std::int64_t group)
      : events(all), first(all.group_starts[group]), end(all.group_starts[group + 1]) {}
  std::size_t columns() const { return events.values.size(); }
  Real weight(std::int64_t row) const { return events.weights.empty() ? 1 : events.weights[row]; }
  Interval window(std::size_t column) const {
    return events.window.empty() ? Interval{} : events.window[column];
  }

  /// The window, with an open end at the outermost event.
  Interval closed_window(std::size_t column) const {
    Interval extent{INFINITY, -INFINITY};
    for (std::int64_t row = first; row < end; ++row) {
      if (weight(row) == 0) continue;
      extent = {std::min(extent.lo, events.values[column][row]),
                std::max(extent.hi, events.values[column][row])};
    }
    const auto [lo, hi] = window(column);
    return {std::isinf(lo) ? extent.lo : lo, std::isinf(hi) ? extent.hi : hi};
  }
};

void add_covariance(Matrix& sum, Values sigmas, Values rhos) {
  std::size_t pair = 0;
  for (std::size_t a = 0; a < sigmas.size(); ++a) {
    sum[a][a] += sigmas[a] * sigmas[a];
    for (std::size_t b = a + 1; b < sigmas.size() && !rhos.empty(); ++b) {
      sum[a][b] = sum[b][a] += rhos[pair++] * sigmas[a] * sigmas[b];
    }
  }
}

std::vector<Real> row_of(const std::vector<Column>& columns, std::int64_t row) {
  std::vector<Real> cells(columns.size());
  std::ranges::transform(columns, cells.begin(), [&](const Column& column) { return column[row]; });
  return cells;
}

/// As a product of conditional densities, one column after the other.
Real multivariate_density(std::vector<Real> offset, Matrix covariance) {
  Real density = 1;
  for (std::size_t known = 0; known < offset.size(); ++known) {
    const Real sigma = std::sqrt(covariance[known][known]);
    density *= normal_density(offset[known] / sigma) / sigma;
    for (std::size_t a = known + 1; a < offset.size(); ++a) {
      const Real regression = covariance[a][known] / covariance[known][known];
      offset[a] -= regression * offset[known];
      for (std::size_t b = known + 1; b < offset.size(); ++b)
        covariance[a][b] -= regression * covariance[known][b];
    }
  }
  return density;
}

/// With more than two bounded columns there are no correlations.
Real mass_in_window(const Group& group, Values means, const Matrix& covariance) {
  std::vector<std::size_t> bounded;
  std::vector<Real> lo;
  std::vector<Real> hi;
  for (std::size_t a = 0; a < means.size(); ++a) {
    if (std::isinf(group.window(a).lo) && std::isinf(group.window(a).hi)) continue;
    bounded.push_back(a);
    lo.push_back((group.window(a).lo - means[a]) / std::sqrt(covariance[a][a]));
    hi.push_back((group.window(a).hi - means[a]) / std::sqrt(covariance[a][a]));
  }
  if (bounded.size() != 2) {
    return std::inner_product(lo.begin(), lo.end(), hi.begin(), 1.0L, std::multiplies(), normal_mass);
  }
  const std::size_t a = bounded[0];
  const std::size_t b = bounded[1];
  const Real rho = covariance[a][b] / std::sqrt(covariance[a][a] * covariance[b][b]);
  return bivariate_mass(lo[0], hi[0], lo[1], hi[1], rho);
}

Density gauss(const Group& group, Cursor& parameters) {
  const std::size_t columns = group.columns();
  const Values means = parameters.take(columns);
  const Values sigmas = parameters.take(columns);
  Matrix intrinsic(columns, std::vector<Real>(columns));
  add_covariance(intrinsic, sigmas, parameters.take(columns * (columns - 1) / 2));
  const bool errors = !group.events.errors.empty();
  const Real shared_mass = errors ? 0 : mass_in_window(group, means, intrinsic);
  return [=](std::int64_t row) {
    Matrix covariance = intrinsic;
    add_covariance(covariance, row_of(group.events.errors, row), row_of(group.events.correlations, row));
    std::vector<Real> offset = row_of(group.events.values, row);
    for (std::size_t a = 0; a < columns; ++a) offset[a] -= means[a];
    return multivariate_density(offset, covariance) /
           (errors ? mass_in_window(group, means, covariance) : shared_mass);
  };
}

Density exponential(const Group& group, const std::vector<Real>& slopes) {
  std::vector<Interval> box(slopes.size());
  for (std::size_t a = 0; a < slopes.size(); ++a) box[a] = group.closed_window(a);
  return [=](std::int64_t row) {
    Real density = 1;
    for (std::size_t a = 0; a < slopes.size(); ++a) {
      const Real width = Real{box[a].hi} - box[a].lo;
      const Real mass = slopes[a] == 0 ? width : std::expm1(slopes[a] * width) / slopes[a];
      density *= std::exp(slopes[a] * (Real{group.events.values[a][row]} - box[a].lo)) / mass;
    }
    return density;
  };
}

Density crystal_ball(const Group& group, Values values) {
  const Real mean = values[0];
  const Real sigma = values[1];
  const Real side = values[2] < 0 ? -1 : 1;
  const Real alpha = std::abs(values[2]);
  const Real n = values[3];
  const auto shape = [=](Real x) {
    const Real t = side * (x - mean) / sigma;
    if (t >= -alpha) return std::exp(-t * t / 2);
    return std::exp(-alpha * alpha / 2) * std::pow(n / alpha / (n / alpha - alpha - t), n);
  };
  const auto [lo, hi] = group.window(0);
  const Real junction = std::clamp<Real>(mean - side * alpha * sigma, lo, hi);
  const Real mass = integrate(lo, junction, shape) + integrate(junction, hi, shape);
  return [=](std::int64_t row) { return shape(group.events.values[0][row]) / mass; };
}

Density density_of(const std::string& shape, const Group& group, Cursor& parameters) {
  if (shape == "gauss") return gauss(group, parameters);
  if (shape == "crystalball") return crystal_ball(group, parameters.take(4));
  if (shape == "flat") return exponential(group, std::vector<Real>(group.columns()));
  if (shape != "exp") throw std::logic_error("the reference has no shape " + shape);
  const Values slopes = parameters.take(group.columns());
  return exponential(group, {slopes.begin(), slopes.end()});
}

struct Mixture {
  std::vector<Density> densities;
  std::vector<Real> amplitudes;

  Mixture(const ReferenceModel& model, Cursor parameters, const Group& group) {
    for (const std::string& shape : model.shapes) {
      densities.push_back(density_of(shape, group, parameters));
      const bool takes_the_rest = !model.extended && densities.size() == model.shapes.size();
      amplitudes.push_back(takes_the_rest ? 1 - std::reduce(amplitudes.begin(), amplitudes.end())
                                          : parameters.take(1)[0]);
    }
  }

  std::vector<Real> terms(std::int64_t row) const {
    std::vector<Real> result = amplitudes;
    for (std::size_t k = 0; k < result.size(); ++k) result[k] *= densities[k](row);
    return result;
  }
};

}  // namespace

std::vector<std::vector<Real>> reference_terms(const ReferenceModel& model,
                                               const ReferenceParameters& parameters, const Events& events,
                                               std::int64_t group) {
  const Group rows(events, group);
  const Mixture mixture(model, Cursor(parameters), rows);
  std::vector<std::vector<Real>> terms;
  for (std::int64_t row = rows.first; row < rows.end; ++row) terms.push_back(mixture.terms(row));
  return terms;
}

ReferenceScore reference_score(const ReferenceModel& model, const ReferenceParameters& parameters,
                               const Events& events, std::int64_t group) {
  const Group rows(events, group);
  const Mixture mixture(model, Cursor(parameters), rows);
  ReferenceScore score;
  for (std::int64_t row = rows.first; row < rows.end; ++row) {
    if (rows.weight(row) == 0) continue;
    const std::vector<Real> terms = mixture.terms(row);
    const Real log_term = std::log(std::reduce(terms.begin(), terms.end()));
    score.log_likelihood += rows.weight(row) * log_term;
    score.scale += std::abs(rows.weight(row)) * (1 + std::abs(log_term));
  }
  for (const Real yield : model.extended ? mixture.amplitudes : std::vector<Real>{}) {
    score.log_likelihood -= yield;
    score.scale += std::abs(yield);
  }
  for (const auto& [parameter, mean, deviation] : model.constraints) {
    const Real penalty = std::pow((parameters[parameter] - mean) / deviation, 2) / 2;
    score.log_likelihood -= penalty;
    score.scale += penalty;
  }
  return score;
}

}  // namespace bellfit::test
