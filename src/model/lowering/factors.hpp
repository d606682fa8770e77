#pragma once

#include "model/model.hpp"

namespace bellfit::model {

/// Gives each of a component's shapes its columns, and checks that it has a meaning there. Their parameters
/// follow one another from `first` on. Throws InputError.
std::vector<Factor> make_factors(std::span<const Term* const> shapes, const std::string& label, int first,
                                 const Observables& observables, const Layout& layout,
                                 expression::Graph& graph);

}  // namespace bellfit::model
