#include "model/user_shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/parse.hpp"
#include "model/formulas/analysis.hpp"
#include "model/inputs.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

class ShapeScope final : public expression::Scope {
 public:
  ShapeScope(const ShapeInfo& shape, int first, const Observables& observables, expression::Graph& graph)
      : first_(first), observables_(observables), graph_(graph) {
    for (const ParameterInfo& parameter : shape.parameters({}, 0)) parameters_.push_back(parameter.name);
  }

  std::optional<expression::Node> find(std::string_view name) override {
    if (const auto own = std::ranges::find(parameters_, name); own != parameters_.end()) {
      if (observables_.has_column(name))
        throw InputError(
            fmt::format("'{}' is both a parameter and a column of the data; rename the parameter", name));
      return graph_.input(first_ + static_cast<int>(own - parameters_.begin()));
    }
    if (const auto covariate = observables_.covariate(name))
      return graph_.input(input::kCovariate + *covariate);
    const auto observed = text::try_find_name(name, observables_.names);
    if (!observed || (name == "pi" && observables_.names[*observed] != name)) return std::nullopt;
    return graph_.input(input::kValue + static_cast<int>(*observed));
  }

  std::string describe_unknown(std::string_view name) const override {
    if (observables_.has_column(name)) return observables_.describe_unread(name);
    std::vector<std::string> known = parameters_;
    known.insert(known.end(), observables_.names.begin(), observables_.names.end());
    for (const std::string& column : observables_.table_columns) {
      if (std::ranges::count(known, column) == 0) known.push_back(column);
    }
    return fmt::format(
        "'{0}' is neither a column, such as '{1}', nor one of the shape's parameters, which go in its "
        "brackets, as in ({0}=1). {2}{3}",
        name, observables_.names.front(), text::suggest(name, known), observables_.hint_on_covariates());
  }

 private:
  std::vector<std::string> parameters_;
  int first_;
  const Observables& observables_;
  expression::Graph& graph_;
};

Symbol formula_at(const Site& site) { return site.formulas.front(); }

}  // namespace

SharedShape make_user_shape(const std::string& name, const std::vector<NamedValue>& starts,
                            const std::string& formula) {
  const auto parameters = [starts](std::span<const std::string> /*columns*/, int /*order*/) {
    std::vector<ParameterInfo> infos(starts.size());
    std::ranges::transform(starts, infos.begin(),
                           [](const NamedValue& own) { return ParameterInfo{own.name}; });
    return infos;
  };
  const auto start = [starts](const RoughShape& rough) {
    Symbols values;
    for (const NamedValue& own : starts) values.push_back(rough.centre.constant(own.value));
    return values;
  };
  return std::make_shared<ShapeInfo>(ShapeInfo{
      .name = name,
      .formula = formula,
      .kind = ShapeInfo::kCurved,
      .reach = ShapeInfo::kNeedsWindow,
      .errors = ErrorsAre::kRefused,
      .parameters = parameters,
      .density = [](const Site& site) { return as_density(formula_at(site)); },
      .start = start,
      .landmarks = [](const Site& site) { return landmarks_of(formula_at(site), site.columns); },
      .is_surely_positive = [](const Site& site) { return is_surely_positive(formula_at(site), site); },
      .most_columns = input::kMostAxes,
      .is_users = true});
}

std::vector<int> columns_in(const ShapeInfo& shape, const Observables& observables) {
  expression::Graph graph;
  std::vector<int> columns;
  for (const int number : graph.inputs_of(std::array{parse_user_formula(shape, 0, observables, graph)})) {
    if (input::is_of_event(number) && !input::is_covariate(number)) columns.push_back(number - input::kValue);
  }
  std::ranges::sort(columns);
  return columns;
}

expression::Node parse_user_formula(const ShapeInfo& shape, int first, const Observables& observables,
                                    expression::Graph& graph) {
  ShapeScope scope(shape, first, observables, graph);
  return expression::parse(shape.formula, "--shape " + shape.name, scope, graph);
}

}  // namespace bellfit::model
