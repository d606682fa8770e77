#pragma once

#include <span>
#include <vector>

#include "expression/tape.hpp"

namespace bellfit::expression {

/// Computes some nodes for many rows. Each instruction is one loop over a block of rows, which the compiler
/// vectorises, so choosing the operation costs next to nothing.
class VectorTape {
 public:
  VectorTape(const Graph& graph, const std::vector<Node>& roots);

  /// `inputs` holds a column for each input that the roots need, and `results` room for one for each root.
  /// Safe from several threads.
  void run(std::span<const double* const> inputs, std::size_t rows, std::span<double* const> results) const;

 private:
  Tape tape_;
};

}  // namespace bellfit::expression
