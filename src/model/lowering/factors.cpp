#include "model/lowering/factors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/convolution.hpp"
#include "model/user_shape.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

/// Those in its brackets or in its formula, in order.
std::vector<int> named_columns(const Term& term, const Observables& observables) {
  const ShapeInfo& shape = *term.shape;
  std::vector<int> columns(term.columns.size());
  std::ranges::transform(term.columns, columns.begin(), [&](const std::string& name) {
    return static_cast<int>(
        text::find_name(name, observables.names, "observed column", "--model " + shape.name));
  });
  std::ranges::sort(columns);
  std::vector<int> used;
  for (const UserPart& part : user_parts(shape))
    std::ranges::copy(columns_in(*part.shape, observables), std::back_inserter(used));
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (const int c : used) {
    if (columns.empty() || std::ranges::count(columns, c) > 0) continue;
    throw InputError(fmt::format(
        "--model: the formula of {0} uses the observed column '{1}', so its brackets must name it too",
        shape.name, observables.names[c]));
  }
  return columns.empty() ? used : columns;
}

/// One factor that names no columns takes all that the others leave.
void share_out_columns(std::vector<Factor>& factors, const std::string& label,
                       const Observables& observables) {
  const auto is_open = [](const Factor& factor) { return factor.columns.empty(); };
  const auto open = std::ranges::find_if(factors, is_open);
  if (std::ranges::count_if(factors, is_open) > 1)
    throw InputError(
        fmt::format("--model: the factors of '{}' must name their columns, as in gauss(x)*exp(y)", label));
  for (int c = 0; c < std::ssize(observables.names); ++c) {
    std::int64_t uses = 0;
    for (const Factor& factor : factors) uses += std::ranges::count(factor.columns, c);
    const std::string& name = observables.names[c];
    if (uses > 1)
      throw InputError(
          fmt::format("--model: '{}' has the column '{}' twice; a product is of shapes in different columns",
                      label, name));
    if (uses == 0 && open == factors.end()) {
      throw InputError(
          fmt::format("--model: '{0}' leaves out the observed column '{1}'. Multiply it by a shape in that, "
                      "such as flat({1}), or take '{1}' out of -c",
                      label, name));
    }
    if (uses == 0) open->columns.push_back(c);
  }
  if (open != factors.end() && open->columns.empty())
    throw InputError(
        fmt::format("--model: the other factors of '{}' leave no column for {}", label, open->shape->name));
}

void check_column(const ShapeInfo& shape, Interval window, const Observables& observables, int column) {
  const std::string& name = observables.names[column];
  if (observables.has_errors_in(column) && shape.errors == ErrorsAre::kRefused) {
    throw InputError(fmt::format(
        "{0} is not defined with --errors in '{1}'. Use gauss there, give errors for other columns only, as "
        "in --errors y=y_err, or let a --tie or a --shape use the column of errors",
        shape.name, name));
  }
  if (shape.reach == ShapeInfo::kNeedsWindow && !std::isfinite(window.hi - window.lo) &&
      observables.measure == Measure::kEvents)
    throw InputError(
        fmt::format("{} needs a window with both ends; add --window {}=LO:HI", shape.name, name));
  if (shape.domain == ShapeInfo::kOnlyPositive && window.lo < 0 && std::isfinite(window.lo))
    throw InputError(fmt::format("{} has no meaning below 0, but the window of '{}' begins at {}; raise that",
                                 shape.name, name, window.lo));
  if (shape.domain != ShapeInfo::kWholeLine && window.hi <= 0)
    throw InputError(
        fmt::format("{} lies above 0, but the window of '{}' ends at {}; --define a column that is positive",
                    shape.name, name, window.hi));
}

void check_factor(const Factor& factor, const Observables& observables, const Layout& layout) {
  const ShapeInfo& shape = *factor.shape;
  if (std::ssize(factor.columns) > shape.most_columns) {
    throw InputError(
        fmt::format("{0} takes at most {1}, not {2}; multiply it by other shapes, as in {0}({3})*gauss, or "
                    "name fewer in -c",
                    shape.name, text::counted(shape.most_columns, "column"), factor.columns.size(),
                    observables.names[factor.columns.front()]));
  }
  for (const int c : factor.columns) {
    if (observables.is_optional(c) && shape.reach == ShapeInfo::kNeedsWindow) {
      throw InputError(
          fmt::format("{0} needs a window in '{1}', which an --optional column cannot have. Use another "
                      "shape there, or fit only the rows that have '{1}'",
                      shape.name, observables.names[c]));
    }
    check_column(shape, layout.bounds[c], observables, c);
  }
  if (factor.has_errors && observables.correlations && std::ssize(factor.columns) < layout.columns)
    throw InputError(
        "--correlations tie the columns' errors together, so they cannot be factors of a product; use one "
        "gauss for all, or leave the correlations out");
}

}  // namespace

std::vector<Factor> make_factors(std::span<const Term* const> shapes, const std::string& label, int first,
                                 const Observables& observables, const Layout& layout,
                                 expression::Graph& graph) {
  std::vector<Factor> factors;
  for (const Term* term : shapes) factors.push_back({term->shape, named_columns(*term, observables)});
  share_out_columns(factors, label, observables);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    Factor& factor = factors[i];
    const bool is_multivariate = compiled_place(*factor.shape) == kGaussShape && factor.columns.size() > 1;
    factor.has_errors =
        factor.shape->errors == ErrorsAre::kConvolved && std::ranges::any_of(factor.columns, [&](int c) {
          return observables.has_errors_in(c) || (is_multivariate && observables.is_optional(c));
        });
    check_factor(factor, observables, layout);
    std::vector<std::string> names;
    for (const int c : factor.columns) names.push_back(observables.names[c]);
    factor.parameters = factor.shape->parameters(names, shapes[i]->order);
    factor.first = first;
    first += static_cast<int>(factor.parameters.size());
    for (const UserPart& part : user_parts(*factor.shape))
      factor.formulas.push_back(
          parse_user_formula(*part.shape, factor.first + part.first, observables, graph));
  }
  return factors;
}

}  // namespace bellfit::model
