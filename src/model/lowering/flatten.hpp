#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// What ties to covariates ask of a model's layout.
struct Provisions {
  // Whether the fractions of the outermost sum, and of the nested ones, are factors inside their components.
  bool holds_outer_shares = false;
  bool holds_nested_shares = false;
  std::vector<int> borrowed = std::vector<int>(kMaxComponents);  ///< parameters, by component

  bool operator==(const Provisions&) const = default;
};

/// Turns the tree of sums and products into one sum of components, each a product of shapes, and names the
/// parameters. A nested part's amplitude is a formula: that of its sum times its share. A factor that
/// multiplies a sum is in each of its parts, with equal parameters. `layout` must have its columns and
/// window.
void flatten(const Sum& sum, std::span<const NamedValue> further, const Observables& observables,
             const Provisions& provisions, Layout& layout, Model& model);

}  // namespace bellfit::model
