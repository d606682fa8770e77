#pragma once

// The fit of one unconstrained Gaussian: the events' mean and covariance, with the errors that the exact
// Hessian gives there.

#include "covariance/correlations.hpp"
#include "optimise/verdict.hpp"

namespace bellfit::covariance {

inline bool has_closed_form(const model::Layout& layout) {
  if (!model::is_plain_gauss(layout) || layout.weighting == Weighting::kWeights) return false;
  if (layout.derived_count > 0 || layout.variable_count != layout.parameter_count - (layout.extended ? 0 : 1))
    return false;
  for (int j = 0; j < layout.variable_count; ++j) {
    const Role role = layout.parameters[j].role;
    const double lo = role == Role::kLocation ? -math::kInfinity : role == Role::kCorrelation ? -1 : 0;
    const double hi = role == Role::kCorrelation ? 1 : math::kInfinity;
    if (layout.limits[j].lo > lo || layout.limits[j].hi < hi) return false;
  }
  return true;
}

/// Whether some column is constant, or so nearly a combination of the others that no rho can say how nearly.
BELLFIT_HD inline bool is_degenerate(model::Summary events, int columns) {
  double factor[math::kMaxTriangle];
  for (int a = 0; a < columns; ++a) {
    for (int b = 0; b <= a; ++b) factor[math::lower(a, b)] = events.sheared_covariance(a, b);
  }
  math::factorise(columns, factor);
  constexpr double kMostInflation =
      1e12;  // of a variance over what the other columns leave; more is rounding
  for (int c = 0; c < columns; ++c) {
    const double inflation = events.covariance(c, c) * math::square(factor[math::lower(c, c)]);
    if (events.range(c) == 0 || !(inflation < kMostInflation)) return true;
  }
  return false;
}

/// Calls `put(parameter, value, error)` for each parameter, the hidden fraction too.
template <class Put>
BELLFIT_HD Status fit_in_closed_form(const model::Frame& frame, std::int64_t rows, const Put& put) {
  const model::Summary events = frame.events;
  const model::GaussIndex index{frame.columns()};
  if (optimise::has_too_few(frame, rows)) {
    for (int p = 0; p <= index.count(); ++p) put(p, math::kNaN, math::kNaN);
    return Status::kTooFew;
  }
  const bool is_singular = is_degenerate(events, index.columns);
  const double precision = is_singular ? math::kNaN : 1 / std::sqrt(events.weight());
  double sigma[kMaxColumns];
  for (int a = 0; a < index.columns; ++a) {
    sigma[a] = std::sqrt(math::max(events.covariance(a, a), 0.0));
    put(a, events.mean(a), sigma[a] * precision);
    put(index.entry(a, a), sigma[a], sigma[a] * precision * std::sqrt(0.5));
    for (int b = 0; b < a; ++b) {
      const double rho = sigma[a] * sigma[b] > 0
                             ? math::clamp(events.covariance(a, b) / sigma[a] / sigma[b], -1.0, 1.0)
                             : math::kNaN;
      put(index.entry(a, b), rho, (1 - rho) * (1 + rho) * precision);
    }
  }
  const bool extended = frame.structure.extended;
  put(index.count(), extended ? events.weight() : 1, extended ? events.weight() * precision : math::kNaN);
  return is_singular ? Status::kSingular : Status::kOk;
}

/// The inverse Hessian's entry for two different parameters of that fit, times the number of events. Those of
/// the correlations are Pearson and Filon's. `value(p)` gives the fit.
template <class Values>
BELLFIT_HD double covariance_in_closed_form(const model::Structure& structure, int p, int q,
                                            const Values& value) {
  using model::Role;
  const model::GaussIndex index{structure.columns};
  const auto rho = [&](int a, int b) { return a == b ? 1 : value(index.entry(a, b)); };
  const auto sigma = [&](int a) { return value(index.entry(a, a)); };
  const model::Parameter& first = structure.parameters[math::min(p, q)];
  const model::Parameter& second = structure.parameters[math::max(p, q)];
  const int a = first.column, b = first.other_column, c = second.column, d = second.other_column;
  if (second.role == Role::kLocation) return rho(a, c) * sigma(a) * sigma(c);
  if (first.role == Role::kLocation || second.role == Role::kAmplitude) return 0;
  if (second.role == Role::kWidth) return math::square(rho(a, c)) * sigma(a) * sigma(c) / 2;
  // Of the second with the sample covariance of columns e and f, in their sigmas.
  const auto with_entry = [&](int e, int f) {
    return rho(e, c) * rho(f, d) + rho(e, d) * rho(f, c) -
           rho(c, d) * (rho(e, c) * rho(f, c) + rho(e, d) * rho(f, d));
  };
  if (first.role == Role::kWidth) return sigma(a) * with_entry(a, a) / 2;
  return with_entry(a, b) - rho(a, b) * (with_entry(a, a) + with_entry(b, b)) / 2;
}

}  // namespace bellfit::covariance
