#pragma once

#include "bellfit/model_options.hpp"
#include "model/model.hpp"

namespace bellfit::model {

/// The shape of a --shape. Its facts are read off its formula.
SharedShape make_user_shape(const std::string& name, const std::vector<NamedValue>& starts,
                            const std::string& formula);

/// The observed columns that a user's shape names, in their order.
std::vector<int> columns_in(const ShapeInfo& shape, const Observables& observables);

/// Adds its formula to the graph, with its parameters from `first` on. Throws InputError.
expression::Node parse_user_formula(const ShapeInfo& shape, int first, const Observables& observables,
                                    expression::Graph& graph);

}  // namespace bellfit::model
