#include "plot/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bellfit::plot {
namespace {

/// The nudge keeps 0.001 from counting as 9.99...e-4.
int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-9)); }

bool needs_power(int exponent) { return exponent < -3 || exponent > 4; }

std::string power_text(int exponent) {
  constexpr std::string_view kRaised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = exponent < 0 ? "×10⁻" : "×10";
  for (const char digit : std::to_string(std::abs(exponent))) text += kRaised[digit - '0'];
  return text;
}

/// `value` over 10^`power`, down to the digit that stands for 10^`last` in the value.
std::string fixed_text(double value, int last, int power = 0) {
  const std::string digits =
      fmt::format("{:.{}f}", std::abs(value) / std::pow(10.0, power), std::max(0, power - last));
  return value < 0 && digits.find_first_not_of("0.") != std::string::npos ? "−" + digits : digits;
}

bool is_known(double value, double error) {
  return std::isfinite(value) && std::isfinite(error) && error > 0;
}

/// The power of ten to write a measurement in; 0 while it is short enough without.
int power_for(double value, double error) {
  const int leading = exponent_of(std::max(std::abs(value), error));
  return leading < -4 || exponent_of(error) > 4 ? leading : 0;
}

/// The roundest number in a range.
double roundest_in(Interval range) {
  for (int exponent = exponent_of(range.hi - range.lo) + 1;; --exponent) {
    const double unit = std::pow(10.0, exponent);
    const double candidate = std::round(std::midpoint(range.lo, range.hi) / unit) * unit;
    if (range.lo <= candidate && candidate <= range.hi) return candidate;
  }
}

}  // namespace

double round_step(double least) {
  const double unit = std::pow(10.0, exponent_of(least));
  for (const double factor : {1, 2, 5}) {
    if (factor * unit >= least * (1 - 1e-9)) return factor * unit;
  }
  return 10 * unit;
}

std::string number_text(double value, int digits) {
  if (!std::isfinite(value)) return "–";
  if (value == 0) return "0";
  const int leading = std::max(exponent_of(value), -307);
  const int power = leading < -4 || leading >= std::max(digits, 6) ? leading : 0;
  std::string text = fixed_text(value, leading - digits + 1, power);
  if (text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
  }
  return power == 0 ? text : text + power_text(power);
}

std::string value_text(double value, double error) {
  if (!is_known(value, error)) return number_text(value, 6);
  const int power = power_for(value, error);
  return fixed_text(value, exponent_of(error) - 1, power) + (power == 0 ? "" : power_text(power));
}

std::string measurement_text(double value, double error) {
  if (!is_known(value, error)) return number_text(value, 6);
  const int power = power_for(value, error);
  const int last = exponent_of(error) - 1;
  const std::string both = fixed_text(value, last, power) + " ± " + fixed_text(error, last, power);
  return power == 0 ? both : "(" + both + ")" + power_text(power);
}

Ticks ticks_for(Interval range, double most) {
  const double step = round_step((range.hi - range.lo) / most);
  const int last = exponent_of(step);
  const auto leading = [&](double origin) {
    return exponent_of(std::max(std::abs(range.lo - origin), std::abs(range.hi - origin)));
  };
  const double offset = leading(0) - last > 4 ? roundest_in(range) : 0;
  const int power =
      needs_power(leading(offset)) ? static_cast<int>(std::floor(leading(offset) / 3.0)) * 3 : 0;

  Ticks ticks;
  const auto end = static_cast<int>(std::floor((range.hi - offset) / step + 1e-6));
  for (auto index = static_cast<int>(std::ceil((range.lo - offset) / step - 1e-6)); index <= end; ++index) {
    ticks.places.push_back(offset + index * step);
    ticks.labels.push_back(fixed_text(index * step, last, power));
  }
  if (offset != 0)
    ticks.suffix += (offset > 0 ? " − " : " + ") + number_text(std::abs(offset), leading(0) - last + 1);
  if (power != 0) ticks.suffix += " (" + power_text(power) + ")";
  return ticks;
}

Ticks logarithmic_ticks_for(Interval range, double most) {
  const double decades = std::log10(range.hi) - std::log10(range.lo);
  const auto step = static_cast<int>(round_step(std::max(decades / most, 1.0)));
  Ticks ticks;
  for (int exponent = exponent_of(range.lo); exponent <= exponent_of(range.hi); ++exponent) {
    for (const double factor : {1, 2, 5}) {
      const double place = factor * std::pow(10.0, exponent);
      if (exponent % step != 0 || (factor > 1 && 3 * decades > most) || place < range.lo || place > range.hi)
        continue;
      ticks.places.push_back(place);
      const std::string power = power_text(exponent);
      ticks.labels.push_back(!needs_power(exponent) ? number_text(place)
                             : factor > 1           ? fmt::format("{}{}", factor, power)
                                                    : power.substr(power.find('1')));
    }
  }
  return ticks;
}

Interval drawable(Interval range) {
  if (!(range.lo <= range.hi) || !std::isfinite(range.hi - range.lo)) return {0, 1};
  const double size = std::max(std::abs(range.lo), std::abs(range.hi));
  if (range.hi - range.lo > std::max(1e-14 * size, 1e-290)) return range;
  const double margin = size < 1e-280 ? 1 : size / 100;
  return {range.lo - margin, range.hi + margin};
}

}  // namespace bellfit::plot
