#include "model/library/normal.hpp"

#include "bellfit/errors.hpp"

namespace bellfit::model::library {
namespace {

using expression::Operation;

/// Each side is mirrored to lie mostly below the mean, where the corners' masses are small and do not cancel.
Symbol log_rectangle_mass(SymbolRange x, SymbolRange y, Symbol rho) {
  for (SymbolRange* side : {&x, &y}) {
    const Symbol is_high = side->hi > -side->lo;
    *side = {choose(is_high, -side->hi, side->lo), choose(is_high, -side->lo, side->hi)};
    rho = choose(is_high, -rho, rho);
  }
  const auto below = [&](Symbol a, Symbol b) { return a.then(Operation::kBivariateNormalIntegral, b, rho); };
  // Far from the ridge of a strong correlation they cancel all the same, and may leave less than nothing.
  return log(max((below(x.hi, y.hi) - below(x.lo, y.hi)) - (below(x.hi, y.lo) - below(x.lo, y.lo)), 0));
}

}  // namespace

Normal::Normal(const Site& site) : site_(site), columns_(static_cast<int>(site.columns.size())) {
  for (int row = 0; row < columns_; ++row) {
    for (int column = 0; column <= row; ++column) {
      Symbol rest = covariance(row, column);
      for (int k = 0; k < column; ++k)
        rest = rest - factor_[math::lower(row, k)] * factor_[math::lower(column, k)];
      factor_.push_back(row == 0        ? sigma(0)
                        : column == row ? sqrt(rest)
                                        : rest / factor_[math::lower(column, column)]);
    }
  }
}

/// A correlation may be missing where a width is 0.
Symbol Normal::covariance(int a, int b) const {
  const Symbol widths = site_.parameters[columns_ + a] * site_.parameters[columns_ + b];
  const Symbol own = a == b ? widths : scaled(widths, site_.parameters[rho_of(a, b)]);
  return site_.errors.empty() ? own : own + site_.errors[math::symmetric(a, b)];
}

Symbol Normal::sigma(int c) const {
  return site_.errors.empty() ? site_.parameters[columns_ + c] : sqrt(covariance(c, c));
}

bool Normal::are_independent(int a, int b) const {
  return site_.is_zero[rho_of(a, b)] && (site_.errors.empty() || site_.errors[math::symmetric(a, b)].is(0));
}

Symbol Normal::log_density() const {
  Symbols whitened;
  Symbol squares = site_.x().constant(0);
  Symbol log_volume = squares.constant(columns_ * math::kLogSqrtTwoPi);
  for (int row = 0; row < columns_; ++row) {
    Symbol rest = site_.columns[row] - site_.parameters[row];
    for (int k = 0; k < row; ++k) rest = rest - factor_[math::lower(row, k)] * whitened[k];
    whitened.push_back(rest / factor_[math::lower(row, row)]);
    squares = squares + whitened.back() * whitened.back();
    log_volume = log_volume + log(factor_[math::lower(row, row)]);
  }
  return squares * -0.5 - log_volume;
}

Symbol Normal::log_mass(SymbolBox box) const {
  std::vector<int> bounded;
  for (int c = 0; c < columns_; ++c) {
    if (!box[c].lo.is(-math::kInfinity) || !box[c].hi.is(math::kInfinity)) bounded.push_back(c);
  }
  const auto standardised = [&](int c) {
    const auto z = [&](Symbol end) {
      return end.is(math::kInfinity) || end.is(-math::kInfinity) ? end
                                                                 : (end - site_.parameters[c]) / sigma(c);
    };
    return SymbolRange{z(box[c].lo), z(box[c].hi)};
  };
  Symbol sum = site_.x().constant(0);
  for (const int a : bounded) {
    sum = sum + standardised(a).lo.then(Operation::kLogNormalIntegral, standardised(a).hi);
    for (const int b : bounded) {
      if (b <= a || are_independent(a, b)) continue;
      if (bounded.size() > 2) {
        throw InputError(
            "a Gaussian with correlations may be bounded in at most two columns, by --window, --exclude and "
            "yield_in together. Bound fewer, or use --covariance diag and no --correlations");
      }
      const Symbol rho =
          site_.errors.empty() ? site_.parameters[rho_of(a, b)] : covariance(a, b) / (sigma(a) * sigma(b));
      return log_rectangle_mass(standardised(a), standardised(b), rho);
    }
  }
  return sum;
}

}  // namespace bellfit::model::library
