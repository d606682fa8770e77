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
  /// [k][node], for the integral from 0 to a node of the first half: the weight of the sum of the values at
  /// node k and its mirror image, and from kNodes / 2 on that of their difference.
  double partial_weights[kNodes][kNodes / 2];
  double barycentric_weights[kNodes];  ///< for interpolation
};

/// Unlike Gauss's, it has nodes on the ends, and so cannot overlook a narrow peak that a panel ends on.
QuadratureRule lobatto_rule();

}  // namespace bellfit::model
