#pragma once

namespace bellfit::model {

/// A rule for integrals from 0 to 1.
struct QuadratureRule {
  static constexpr int kNodes = 32;

  double places[kNodes];
  double weights[kNodes];
  /// Weights that give the two highest Legendre coefficients that the nodes can tell. They are small only if
  /// the nodes resolve the function, and the rule's error is then about their square.
  double checks[2][kNodes];
  /// [k][node]: the weight of node k in the integral from 0 to the other.
  double partial_weights[kNodes][kNodes];
  double barycentric_weights[kNodes];  ///< for interpolation
};

/// Unlike Gauss's, it has nodes on the ends, and so cannot overlook a narrow peak that a panel ends on.
QuadratureRule lobatto_rule();

}  // namespace bellfit::model
