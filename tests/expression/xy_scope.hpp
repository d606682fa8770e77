#pragma once

#include <array>

#include "expression/parse.hpp"
#include "expression/tape.hpp"

namespace bellfit::expression::test {

/// Expressions in x and y.
class XyScope final : public Scope {
 public:
  Node parse(std::string_view text) { return expression::parse(text, "test", *this, graph); }

  double value(Node root, double x, double y) const {
    const Tape tape(graph, std::array{std::vector{root}});
    std::vector<double> registers(tape.register_count);
    run(
        tape.code.data(), static_cast<int>(tape.code.size()), [&](int input) { return input == 0 ? x : y; },
        math::Vector(registers.data()));
    return registers[tape.results[0][0]];
  }

  std::optional<Node> find(std::string_view name) override {
    return name == "x" || name == "y" ? std::optional(graph.input(name == "x" ? 0 : 1)) : std::nullopt;
  }
  std::string describe_unknown(std::string_view name) const override { return "no " + std::string(name); }

  Graph graph;
};

}  // namespace bellfit::expression::test
