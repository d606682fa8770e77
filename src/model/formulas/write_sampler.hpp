#pragma once

#include <functional>

#include "model/formulas/host_formulas.hpp"
#include "model/model.hpp"

namespace bellfit::model {

struct DrawableLayout {
  std::shared_ptr<const Layout> layout;  ///< with its Sampler
  std::int64_t rows;                     ///< of the pool, that it has room for
};

/// For a model of formulas. `row(i)` gives the true values, with the errors and covariates of one of so many
/// rows. Throws InputError if they are no model.
DrawableLayout with_sampler(const Model& model, std::int64_t rows,
                            const std::function<Circumstances(std::int64_t)>& row);

}  // namespace bellfit::model
