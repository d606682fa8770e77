#include "bellfit/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "commands/files.hpp"
#include "model/catalogue.hpp"

namespace bellfit {
namespace {

using model::Role;
using model::ShapeInfo;

std::string limit_of(const model::ParameterInfo& parameter) {
  const bool may_be_zero = parameter.role == Role::kWidth ? parameter.other_partner != model::kNone
                                                          : parameter.role == Role::kPlain;
  const bool is_positive =
      parameter.is_positive || parameter.role == Role::kWidth || parameter.role == Role::kScale;
  return is_positive ? fmt::format("{} {} 0", parameter.name, may_be_zero ? ">=" : ">") : "";
}

ShapeDescription describe(const ShapeInfo& shape) {
  const bool has_order = shape.most_order > 0;
  ShapeDescription text{shape.name + (has_order ? "(N)" : ""),
                        shape.formula,
                        {},
                        {},
                        shape.errors == model::ErrorsAre::kConvolved ? "convolved"
                        : shape.errors == model::ErrorsAre::kIgnored ? "ignored"
                                                                     : "refused"};
  for (model::ParameterInfo& parameter : shape.parameters(std::array<std::string, 1>{"x"}, 1)) {
    if (has_order) parameter.name = fmt::format("{0}1...{0}N", parameter.name.front());
    text.parameters.push_back(parameter.name);
    text.limits.push_back(limit_of(parameter));
  }
  text.limits.push_back(shape.further_limits);
  if (has_order) text.limits.push_back(fmt::format("N <= {}", shape.most_order));
  if (shape.domain == ShapeInfo::kOnlyPositive) text.limits.emplace_back("x > 0");
  if (shape.reach == ShapeInfo::kNeedsWindow) text.limits.emplace_back("needs a window");
  if (shape.reach == ShapeInfo::kEndsAtEvents)
    text.limits.emplace_back("without a window it ends at the events");
  if (shape.most_columns > 1) text.limits.push_back(fmt::format("up to {} columns", shape.most_columns));
  std::erase(text.limits, "");
  return text;
}

}  // namespace

std::vector<ShapeDescription> list_shapes() {
  std::vector<ShapeDescription> shapes;
  for (const model::SharedShape& shape : model::shape_catalogue()) shapes.push_back(describe(*shape));
  return shapes;
}

void run_shapes(const CommandOptions& common) {
  commands::check_paths(common, {}, {});
  const std::vector<std::string> names{"shape", "parameters", "density", "limits", "errors"};
  std::vector<TextColumn> columns(names.size());
  for (const ShapeDescription& shape : list_shapes()) {
    const std::array cells{shape.name, fmt::format("{}", fmt::join(shape.parameters, " ")), shape.density,
                           fmt::format("{}", fmt::join(shape.limits, "; ")), shape.errors};
    for (std::size_t i = 0; i < cells.size(); ++i) columns[i].push_back(cells[i]);
  }
  std::vector<table::Cells> cells;
  cells.reserve(columns.size());
  for (const TextColumn& column : columns) cells.emplace_back(table::Texts{&column});
  table::Writer writer(common.output, names, 1);
  writer.write(std::ssize(columns.front()), cells);
  writer.finish();
  common.run.observer.note("z is (x-mean_x)/sigma_x, and u runs from -1 to 1 across the window");
}

}  // namespace bellfit
