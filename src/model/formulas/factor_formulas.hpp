#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// A shape's facts, where a component uses it, in the component's own terms; see Form::own_terms.
class FactorFormulas {
 public:
  struct Slab {
    int column;
    SymbolRange range;
  };

  /// `graph` is the model's, or a copy of it.
  FactorFormulas(const Model& model, expression::Graph& graph, const Factor& factor);

  const ShapeInfo& shape() const { return *factor_.shape; }
  const Site& site() const { return site_; }
  std::span<const int> columns() const { return factor_.columns; }
  Symbols parameters() const;
  Density density() const;
  /// Its normalised density, integrated over the optional columns that an event lacks.
  Density without_missing(Density normalised) const;
  Landmarks landmarks() const;
  /// Over the part of its region that lies in the inputs' box; for a template, its kernel over that box.
  std::optional<Integrand> integrand() const;
  const Factor& factor() const { return factor_; }
  bool is_users() const { return !factor_.formulas.empty(); }
  /// Whether it differs from event to event.
  bool has_covariates() const;
  Symbol is_surely_positive() const;
  /// Whether its parameters are a model.
  Symbol is_valid() const;
  Symbols start() const;

  /// Of the column at that place among its own.
  std::vector<SymbolRange> segments_of(std::size_t place) const;
  /// The region that is fitted. With a slab, that range takes the place of its column's segments.
  std::vector<std::vector<SymbolRange>> boxes(const std::optional<Slab>& slab) const;
  // These need a closed integral.
  Symbol log_mass_in_bin() const;
  Symbol log_mass_in_region(const std::optional<Slab>& slab) const;
  /// Of the box that the inputs give. A Gaussian in more than two columns is taken to have no correlations.
  Symbol log_mass_in_box() const;

 private:
  Symbol input(int number) const { return {graph_, graph_.input(number)}; }
  Symbol constant(double value) const { return {graph_, graph_.constant(value)}; }
  Symbol is_in_range(int place) const;
  Symbol log_marginal(std::size_t place) const;
  Symbol own(Symbol formula) const;

  const Model& model_;
  const Layout& layout_;
  expression::Graph& graph_;
  const Factor& factor_;
  Site site_;
};

}  // namespace bellfit::model
