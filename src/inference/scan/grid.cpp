#include "inference/scan/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

void add_axis(Grid& grid, const std::string& option, const model::Model& model) {
  const std::string context = "--grid " + option;
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("{}: {}", context, reason));
  };
  const text::Assignment assignment = text::parse_assignment(option, "NAME=LO:HI:COUNT", context);
  const int named = model.find(assignment.name, context);
  const model::Rule& rule = model.rules[named];
  if (rule.fixed) refuse("the parameter is fixed by --fix or --covariance; leave one of the two out");
  if (grid.axis_of(rule.leader) != nullptr)
    refuse("the parameter, or one tied to it, is on another grid already");

  const auto parts = text::split(assignment.value, ':');
  if (parts.size() != 3) refuse("expected NAME=LO:HI:COUNT");
  Axis axis{model.parameter_names[named], rule.leader, {}};
  axis.source.axis = {text::parse_number(parts[0], context), text::parse_number(parts[1], context)};
  if (!std::isfinite(axis.source.axis.hi - axis.source.axis.lo)) refuse("LO and HI are too far apart");
  const double count = text::parse_number(parts[2], context);
  if (count < 1 || count != std::floor(count)) refuse("COUNT must be a whole number, 1 or more");
  if (count * static_cast<double>(grid.points) > static_cast<double>(engine::kMaxGridPoints)) {
    refuse(fmt::format("a grid has at most {} points; use fewer, or --profile", engine::kMaxGridPoints));
  }
  axis.source.axis_count = static_cast<std::int64_t>(count);
  for (Axis& slower : grid.axes) slower.source.axis_stride *= axis.source.axis_count;
  grid.points *= axis.source.axis_count;
  grid.axes.push_back(axis);
}

}  // namespace

const Axis* Grid::axis_of(int parameter) const {
  const auto found = std::ranges::find(axes, parameter, &Axis::parameter);
  return found == axes.end() ? nullptr : &*found;
}

Grid parse_grid(std::span<const std::string> options, const model::Model& model) {
  if (options.empty()) throw InputError("a scan needs at least one --grid NAME=LO:HI:COUNT");
  Grid grid;
  for (const std::string& option : options) add_axis(grid, option, model);
  return grid;
}

}  // namespace bellfit::inference
