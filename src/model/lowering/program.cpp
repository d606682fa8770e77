#include "model/lowering/program.hpp"

#include <algorithm>

#include "expression/derive.hpp"
#include "expression/tape.hpp"

namespace bellfit::model {
namespace {

using expression::Node;

/// Derivatives, each with where the tape will have it.
class DerivativeList {
 public:
  void add(FormulaDerivative derivative, Program::Stage stage, Node node,
           std::span<std::vector<Node>> stages) {
    derivative.place = static_cast<int>(stages[stage].size());
    stages[stage].push_back(node);
    entries_.push_back(derivative);
    stages_.push_back(stage);
  }
  void end_variable() { firsts_.push_back(static_cast<int>(entries_.size())); }

  const std::vector<int>& firsts() const { return firsts_; }
  std::vector<FormulaDerivative> in_registers(const expression::Tape& tape) const {
    std::vector<FormulaDerivative> placed = entries_;
    for (std::size_t i = 0; i < placed.size(); ++i)
      placed[i].place = tape.results[stages_[i]][placed[i].place];
    return placed;
  }

 private:
  std::vector<FormulaDerivative> entries_;  ///< with their places among their stage's results
  std::vector<Program::Stage> stages_;
  std::vector<int> firsts_{0};
};

}  // namespace

Program write_program(const Layout& layout, expression::Graph& graph, std::span<const Node> nodes,
                      std::vector<FormulaOutput> outputs, TableWriter& tables) {
  std::array<std::vector<Node>, Program::kStages> stages;
  stages[Program::kValues].assign(nodes.begin(), nodes.begin() + layout.formula_count);
  stages[Program::kDerived].assign(nodes.begin() + layout.formula_count, nodes.end());
  const auto list = [&](DerivativeList& derivatives, std::span<const Node> found, int other) {
    for (int f = 0; f < std::ssize(found); ++f) {
      if (graph.is(found[f], 0)) continue;
      derivatives.add({outputs[f].parameter, 0, other},
                      f < layout.formula_count ? Program::kDerivatives : Program::kDerived, found[f], stages);
    }
  };

  DerivativeList slopes;
  DerivativeList curvatures;
  for (int j = 0; j < layout.variable_count; ++j) {
    const std::vector<Node> first = derive(graph, nodes, layout.variables[j].parameter);
    list(slopes, first, kNone);
    for (const int input : graph.inputs_of(first)) {
      const int other = input < layout.parameter_count ? layout.parameters[input].variable : kNone;
      if (other != kNone && other <= j) list(curvatures, derive(graph, first, input), other);
    }
    slopes.end_variable();
    curvatures.end_variable();
  }

  const expression::Tape tape(graph, stages);
  for (int f = 0; f < std::ssize(outputs); ++f)
    outputs[f].place = f < layout.formula_count ? tape.results[Program::kValues][f]
                                                : tape.results[Program::kDerived][f - layout.formula_count];
  Program program{.code = tables.add(tape.code),
                  .register_count = tape.register_count,
                  .outputs = tables.add(outputs),
                  .slopes = tables.add(slopes.in_registers(tape)),
                  .curvatures = tables.add(curvatures.in_registers(tape)),
                  .first_slope = tables.add(slopes.firsts()),
                  .first_curvature = tables.add(curvatures.firsts())};
  std::ranges::copy(tape.stage_ends, program.stage_ends);
  return program;
}

}  // namespace bellfit::model
