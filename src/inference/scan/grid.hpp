#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/options.hpp"
#include "engine/batches.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

struct Axis {
  std::string name;
  int parameter = 0;  ///< the one that the named parameter is tied to, or itself
  engine::Source source;
};

struct Grid {
  std::vector<Axis> axes;  ///< the last varies fastest
  std::int64_t points = 1;

  /// Null if the parameter is on no axis.
  const Axis* axis_of(int parameter) const;
};

/// Throws InputError.
Grid make_grid(const ScanOptions& options, const model::Model& model);

}  // namespace bellfit::inference
