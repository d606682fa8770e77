#include "expression/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string_view>

#include "bellfit/errors.hpp"

namespace bellfit::expression {
namespace {

/// Second derivatives of n operations by k variables take up to n k^2 nodes. This many take about 100 MB.
constexpr std::size_t kMostNodes = 1 << 20;

bool commutes(Operation operation) {
  return operation == Operation::kAdd || operation == Operation::kMultiply || operation == Operation::kScale;
}

}  // namespace

std::size_t Graph::Hash::operator()(const Key& key) const {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key});
}

Node Graph::intern(const Entry& entry) {
  const auto pair = [](std::int64_t high, int low) { return high << 32 | low; };
  const Key key{pair(static_cast<int>(entry.operation), entry.operands[0]),
                pair(entry.operands[1], entry.operands[2]), std::bit_cast<std::int64_t>(entry.constant)};
  if (const auto found = places_.find(key); found != places_.end()) return found->second;
  if (entries_.size() == kMostNodes) {
    throw InputError(
        fmt::format("the formulas and their derivatives take more than {} operations; shorten them, or let "
                    "each depend on fewer "
                    "free parameters",
                    kMostNodes));
  }
  entries_.push_back(entry);
  return places_[key] = static_cast<Node>(entries_.size()) - 1;
}

std::optional<double> Graph::constant_of(Node node) const {
  const Entry& entry = entries_[node];
  return entry.operation == Operation::kConstant ? std::optional(entry.constant) : std::nullopt;
}

Node Graph::apply(Operation operation, Node a, Node b, Node c) {
  if (commutes(operation) && b < a) std::swap(a, b);
  const Entry entry{operation, {a, b, c}, 0};
  if (std::ranges::all_of(entry.used(), [&](Node operand) { return constant_of(operand).has_value(); }))
    return constant(apply_any(operation, entries_[a].constant, entries_[b].constant, entries_[c].constant));
  const std::optional<Node> simpler = simplify(operation, a, b, c);
  return simpler ? *simpler : intern(entry);
}

std::optional<Node> Graph::simplify(Operation operation, Node a, Node b, Node c) {
  switch (operation) {
    case Operation::kNegate:
      if (entries_[a].operation == Operation::kNegate) return entries_[a].operands[0];
      break;
    case Operation::kAdd:
    case Operation::kSubtract:
      if (is(b, 0)) return a;
      if (is(a, 0) && operation == Operation::kAdd) return b;
      break;
    case Operation::kScale:
      if (is(a, 0) || is(b, 0)) return constant(0);
      [[fallthrough]];
    case Operation::kMultiply:
      if (is(a, 1)) return b;
      [[fallthrough]];
    case Operation::kDivide:
      if (is(b, 1)) return a;
      break;
    case Operation::kPower:
      if (is(b, 1)) return a;
      if (is(b, 2)) return apply(Operation::kMultiply, a, a);
      break;
    case Operation::kSelect:
      if (const auto test = constant_of(a)) return std::isnan(*test) ? a : *test != 0 ? b : c;
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::vector<Node> Graph::needed_by(std::span<const Node> roots,
                                   const std::function<bool(Node)>& is_leaf) const {
  std::vector<bool> is_needed(entries_.size());
  std::vector<Node> needed;
  const auto need = [&](Node node) {
    if (!is_needed[node]) needed.push_back(node);
    is_needed[node] = true;
  };
  std::ranges::for_each(roots, need);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows while it is walked.
  for (std::size_t next = 0; next < needed.size(); ++next) {
    if (!is_leaf || !is_leaf(needed[next])) std::ranges::for_each(entries_[needed[next]].used(), need);
  }
  std::ranges::sort(needed);
  return needed;
}

std::vector<int> Graph::inputs_of(std::span<const Node> roots) const {
  std::vector<int> inputs;
  for (const Node node : needed_by(roots)) {
    if (entries_[node].operation == Operation::kInput) inputs.push_back(entries_[node].operands[0]);
  }
  return inputs;
}

}  // namespace bellfit::expression
