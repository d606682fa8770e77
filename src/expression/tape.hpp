#pragma once

#include <functional>
#include <vector>

#include "expression/graph.hpp"
#include "expression/instruction.hpp"

namespace bellfit::expression {

/// The instructions that compute some nodes, in stages that each build on those before. A result keeps its
/// register to the end, and all other registers are used again as soon as they are free.
struct Tape {
  /// Interleaved, neighbouring instructions seldom wait for each other's results, at the price of some
  /// registers.
  enum Schedule { kInOrder, kInterleaved };

  /// Each stage lists the nodes that it must give.
  Tape(const Graph& graph, std::span<const std::vector<Node>> stages, Schedule kind = kInOrder);

  std::vector<Instruction> code;
  std::vector<int> stage_ends;            ///< in `code`
  std::vector<std::vector<int>> results;  ///< the register of each node of each stage
  int register_count = 0;
};

/// The largest parts of the roots that depend on no input which varies. As a tape's first stage, they are
/// computed once and not for every row.
std::vector<Node> invariants_of(const Graph& graph, std::span<const Node> roots,
                                const std::function<bool(int input)>& varies);

}  // namespace bellfit::expression
