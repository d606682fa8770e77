#include "expression/tape.hpp"

#include <algorithm>
#include <climits>
#include <unordered_map>
#include <unordered_set>

namespace bellfit::expression {
namespace {

/// At each step, takes the first of the next few nodes whose operands are the longest done, up to a latency.
void interleave(const Graph& graph, std::span<Node> order) {
  constexpr std::ptrdiff_t kReach = 40;
  constexpr int kLatency = 4;
  std::unordered_map<Node, int> done_at;
  for (const Node node : order) done_at[node] = INT_MAX;
  for (int step = 0; step < std::ssize(order); ++step) {
    const auto ready_at = [&](Node node) {
      int latest = step - kLatency;
      for (const Node operand : graph[node].used())
        latest = done_at.contains(operand) ? std::max(latest, done_at[operand]) : latest;
      return latest;
    };
    const auto next = order.begin() + step;
    const auto best =
        std::ranges::min_element(next, next + std::min(kReach, order.end() - next), {}, ready_at);
    std::rotate(next, best, best + 1);
    done_at[*next] = step;
  }
}

/// The nodes in the order in which they are computed. Adds the end of each stage to `ends`.
std::vector<Node> schedule(const Graph& graph, std::span<const std::vector<Node>> stages, Tape::Schedule kind,
                           std::vector<int>& ends) {
  std::vector<Node> order;
  std::unordered_set<Node> done;
  for (const std::vector<Node>& roots : stages) {
    for (const Node node : graph.needed_by(roots)) {
      if (done.insert(node).second) order.push_back(node);
    }
    if (kind == Tape::kInterleaved)
      interleave(graph, std::span(order).subspan(ends.empty() ? 0 : ends.back()));
    ends.push_back(static_cast<int>(order.size()));
  }
  return order;
}

/// For each node, the last step that reads it. A result is never given up.
std::unordered_map<Node, int> last_uses(const Graph& graph, std::span<const Node> order,
                                        std::span<const std::vector<Node>> stages) {
  std::unordered_map<Node, int> last;
  for (int step = 0; step < std::ssize(order); ++step) {
    for (const Node operand : graph[order[step]].used()) last[operand] = step;
  }
  for (const std::vector<Node>& roots : stages) {
    for (const Node root : roots) last[root] = INT_MAX;
  }
  return last;
}

}  // namespace

Tape::Tape(const Graph& graph, std::span<const std::vector<Node>> stages, Schedule kind) {
  const std::vector<Node> order = schedule(graph, stages, kind, stage_ends);
  std::unordered_map<Node, int> last_use = last_uses(graph, order, stages);
  std::unordered_map<Node, int> register_of;
  std::vector<int> free;
  for (int step = 0; step < std::ssize(order); ++step) {
    const Graph::Entry& entry = graph[order[step]];
    // The result takes its register before the operands give up theirs, so that a vector loop's rows never
    // overlap.
    if (free.empty()) free.push_back(register_count++);
    Instruction instruction{entry.operation, register_of[order[step]] = free.back(), {}, entry.constant};
    free.pop_back();
    if (entry.operation == Operation::kInput) instruction.operands[0] = entry.operands[0];
    for (int place = 0; place < operand_count(entry.operation); ++place) {
      const Node operand = entry.operands[place];
      instruction.operands[place] = register_of[operand];
      if (last_use[operand] != step) continue;
      free.push_back(register_of[operand]);
      last_use[operand] = INT_MAX;  // x * x must free its register only once
    }
    code.push_back(instruction);
  }
  for (const std::vector<Node>& roots : stages) {
    std::vector<int>& registers = results.emplace_back();
    for (const Node root : roots) registers.push_back(register_of[root]);
  }
}

std::vector<Node> invariants_of(const Graph& graph, std::span<const Node> roots,
                                const std::function<bool(int input)>& varies) {
  std::unordered_set<Node> varying;
  std::vector<Node> invariants;
  const auto is_invariant = [&](Node node) { return !varying.contains(node); };
  for (const Node node : graph.needed_by(roots)) {
    const Graph::Entry& entry = graph[node];
    if (entry.operation == Operation::kInput ? !varies(entry.operands[0])
                                             : std::ranges::all_of(entry.used(), is_invariant))
      continue;
    varying.insert(node);
    std::ranges::copy_if(entry.used(), std::back_inserter(invariants), is_invariant);
  }
  std::ranges::copy_if(roots, std::back_inserter(invariants), is_invariant);
  return invariants;
}

}  // namespace bellfit::expression
