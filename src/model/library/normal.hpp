#pragma once

#include "model/catalogue.hpp"

namespace bellfit::model::library {

/// The multivariate normal of a `gauss`, with the event's errors.
class Normal {
 public:
  explicit Normal(const Site& site);

  Symbol log_density() const;
  Symbol log_mass(SymbolBox box) const;
  /// The covariance's Cholesky factor, as a lower triangle.
  const Symbols& factor() const { return factor_; }

 private:
  int rho_of(int a, int b) const { return 2 * columns_ + math::pair_index(a, b, columns_); }
  Symbol covariance(int a, int b) const;
  Symbol sigma(int c) const;
  bool are_independent(int a, int b) const;

  const Site& site_;
  int columns_;
  Symbols factor_;
};

}  // namespace bellfit::model::library
