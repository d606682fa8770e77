#include "model/formulas/program_writer.hpp"

#include <algorithm>

#include "expression/rewrite.hpp"
#include "expression/tape.hpp"

namespace bellfit::model {
namespace {

using expression::Graph;
using expression::Node;
using Nodes = std::vector<Node>;

Nodes settled(const Symbols& formulas, Graph& graph) {
  Nodes nodes(formulas.size());
  std::ranges::transform(formulas, nodes.begin(), &Symbol::node);
  return formulas.empty() ? nodes : expression::settle(formulas.front().graph(), nodes, graph);
}

ScalarProgram scalar_program_of(const expression::Tape& tape, TableWriter& tables) {
  return {.code = tables.add(tape.code),
          .length = static_cast<int>(tape.code.size()),
          .results = tables.add(tape.results.front()),
          .result_count = static_cast<int>(tape.results.front().size()),
          .register_count = tape.register_count};
}

/// A tape gives the nodes of its first stage the first registers, in the order of the graph. So the formulas
/// are copied to a graph that begins with the inputs.
RowProgram row_program_of(const Graph& from, const Nodes& roots, std::span<const int> varying,
                          TableWriter& tables) {
  const auto varies = [&](int number) { return std::ranges::count(varying, number) > 0; };
  std::vector<int> inputs(varying.begin(), varying.end());
  std::ranges::remove_copy_if(from.inputs_of(roots), std::back_inserter(inputs), varies);
  Graph graph;
  Nodes input_nodes(inputs.size());
  std::ranges::transform(inputs, input_nodes.begin(), [&](int number) { return graph.input(number); });
  const Nodes results = expression::fuse_products(graph, expression::settle(from, roots, graph), varies);
  expression::Tape tape(graph,
                        std::array{input_nodes, expression::invariants_of(graph, results, varies), results},
                        expression::Tape::kInterleaved);
  const int count = static_cast<int>(inputs.size());
  tape.code.erase(tape.code.begin(), tape.code.begin() + count);
  return {.code = tables.add(tape.code),
          .setup_length = tape.stage_ends[1] - count,
          .length = static_cast<int>(tape.code.size()),
          .inputs = tables.add(inputs),
          .varying_count = static_cast<int>(varying.size()),
          .input_count = count,
          .results = tables.add(tape.results.back()),
          .result_count = static_cast<int>(results.size()),
          .rows = tape.register_count};
}

}  // namespace

ScalarProgram write_scalar_program(const Symbols& results, TableWriter& tables) {
  Graph graph;
  const std::array stages{settled(results, graph)};
  return scalar_program_of(expression::Tape(graph, stages), tables);
}

RowProgram write_row_program(const Symbols& results, std::span<const int> varying, TableWriter& tables) {
  Graph graph;
  const Nodes roots = settled(results, graph);
  return row_program_of(graph, roots, varying, tables);
}

void write_pass_programs(const Symbols& set_results, const Symbols& event_results, int first_register,
                         PassProgram& pass, TableWriter& tables) {
  Graph graph;
  Nodes hoisted = settled(set_results, graph);
  Nodes roots = settled(event_results, graph);
  const std::size_t first_hoisted = hoisted.size();
  std::ranges::remove_copy_if(expression::invariants_of(graph, roots, input::varies_by_event),
                              std::back_inserter(hoisted),
                              [&](Node node) { return graph.constant_of(node).has_value(); });
  const expression::Tape tape(graph, std::array{hoisted});
  pass.set = scalar_program_of(tape, tables);

  std::map<Node, Node> fields;
  for (std::size_t i = first_hoisted; i < hoisted.size(); ++i)
    fields[hoisted[i]] = graph.input(input::kField + first_register + tape.results.front()[i]);
  roots = expression::substitute(graph, roots, fields);
  std::vector<int> varying = graph.inputs_of(roots);
  std::erase_if(varying, std::not_fn(input::varies_by_event));
  pass.events = row_program_of(graph, roots, varying, tables);
}

Symbol factor_of_slope(const Density& density, int parameter) {
  return expression::derivative(density.factor, parameter) +
         scaled(density.factor, expression::derivative(density.exponent, parameter));
}

}  // namespace bellfit::model
