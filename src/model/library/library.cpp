#include "model/library/library.hpp"

#include <numbers>

#include "expression/rewrite.hpp"

namespace bellfit::model::library {
namespace {

/// From here on erfc is taken from its asymptotic series, which is then good to 1e-14.
constexpr double kLargeArgument = 10;

/// 1 - q + 3 q^2 - 15 q^3 ..., which is erfc(a) a sqrt(pi) exp(a^2) for q = 1 / (2 a^2).
Symbol mills_series(Symbol q) {
  constexpr int kTerms = 10;
  Symbol sum = q.constant(1);
  for (int term = kTerms; term > 0; --term) sum = 1 - q * (2.0 * term - 1) * sum;
  return sum;
}

Symbol log_of_erfc(Symbol a) { return log(a.then(expression::Operation::kErfc)); }

}  // namespace

Parameters named(const std::vector<ParameterInfo>& parameters) {
  return [parameters](std::span<const std::string> columns, int /*order*/) {
    std::vector<ParameterInfo> own = parameters;
    for (ParameterInfo& parameter : own) {
      if (parameter.name.ends_with('*'))
        parameter.name.replace(parameter.name.size() - 1, 1, columns.front());
    }
    return own;
  };
}

Parameters numbered(const ParameterInfo& parameter) {
  return [parameter](std::span<const std::string> /*columns*/, int order) {
    std::vector<ParameterInfo> own(order, parameter);
    for (int i = 0; i < order; ++i) own[i].name += std::to_string(i + 1);
    return own;
  };
}

Symbols with_zeros(Symbol first, int count) {
  Symbols values(count, first.constant(0));
  values.front() = first;
  return values;
}

/// Cohen's inverse of the Langevin function.
Symbol slope_across(const RoughColumn& rough) {
  constexpr double kSteepest = 1 - 1e-9;
  const Symbol tilt = max(min(rough.tilt(), kSteepest), -kSteepest);
  return tilt * (3 - tilt * tilt) / (1 - tilt * tilt);
}

Landmarks around_peak(const Site& site) { return {.stretch = {{site.parameters[0], site.parameters[1]}}}; }

Symbol log_add(Symbol a, Symbol b) {
  if (a.is(kMinusInfinity)) return b;
  const Symbol larger = frozen(max(max(a, b), std::numeric_limits<double>::lowest()));
  return larger + log(exp(a - larger) + exp(b - larger));
}

Symbol log_erfc(Symbol a) {
  return expression::as_one_function(a, [](Symbol own) {
    const Symbol far = log(mills_series(0.5 / (own * own)) * std::numbers::inv_sqrtpi / own) - own * own;
    return choose(own < kLargeArgument, log_of_erfc(own), far);
  });
}

/// With k = tau / sigma, it is exp(1 / (2 k^2) - z / k) erfc(a) / (2 |tau|), where a = (1 - k z) / (|k| sqrt
/// 2). For a large a the exponentials cancel, and what is left is smooth through k = 0.
Symbol log_exgauss(Symbol offset, Symbol sigma, Symbol tau) {
  const Symbol z = offset / sigma;
  const Symbol k = tau / sigma;
  const Symbol lead = 1 - k * z;
  const Symbol a = lead / (abs(k) * std::numbers::sqrt2);
  const Symbol near = (0.5 / k - z) / k + expression::as_one_function(a, log_of_erfc) - log(2 * abs(tau));
  const Symbol series =
      expression::as_one_function((k / lead) * (k / lead), [](Symbol q) { return log(mills_series(q)); });
  const Symbol far = z * z * -0.5 - log(lead) + series - (log(sigma) + math::kLogSqrtTwoPi);
  return choose(a < kLargeArgument, near, far);
}

PowerTail::PowerTail(Symbol alpha, Symbol power)
    : a(choose(alpha < kHuge, alpha, kHuge)), n(choose(alpha < kHuge && power < kHuge, power, kHuge)) {}

Symbol PowerTail::log_density(Symbol t) const {
  const Symbol core = min(t, a);
  return core * core * -0.5 - n * log1p(max(t - a, 0) * (a / n));
}

/// With l = log(1 + (t - a) a / n), it is exp(-a^2 / 2) n / a times the integral of exp((1 - n) l) over l.
Symbol PowerTail::log_mass(Symbol from, Symbol to) const {
  const auto level = [&](Symbol t) { return log1p(max(t - a, 0) * (a / n)); };
  const Symbol length = level(to) - level(from);
  const Symbol mass = log(n / a * length) - a * a / 2 + (1 - n) * level(from) +
                      ((1 - n) * length).then(expression::Operation::kLogExpIntegral);
  return choose(length > 0, mass, kMinusInfinity);
}

Symbol log_core_mass(Symbol from, Symbol to) {
  return choose(from < to, from.then(expression::Operation::kLogNormalIntegral, to) + math::kLogSqrtTwoPi,
                kMinusInfinity);
}

}  // namespace bellfit::model::library
