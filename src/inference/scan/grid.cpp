#include "inference/scan/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

void add_axis(Grid& grid, const GridAxis& given, const model::Model& model) {
  const std::string context = fmt::format("--grid {}={}:{}:{}", given.name, given.lo, given.hi, given.count);
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("{}: {}", context, reason));
  };
  const int named = model.find(given.name, context);
  const model::Rule& rule = model.rules[named];
  if (rule.fixed) refuse("the parameter is fixed by --fix or --covariance; leave one of the two out");
  if (rule.formula) refuse(fmt::format("--tie makes it {}; scan what that uses instead", rule.tie));
  if (grid.axis_of(rule.leader) != nullptr)
    refuse("the parameter, or one tied to it, is on another grid already");

  Axis axis{model.parameter_names[named], rule.leader, {}};
  axis.source.axis = {given.lo, given.hi};
  if (!std::isfinite(axis.source.axis.hi - axis.source.axis.lo)) refuse("LO and HI are too far apart");
  if (given.count < 1) refuse("COUNT must be a whole number, 1 or more");
  if (static_cast<double>(given.count) * static_cast<double>(grid.points) >
      static_cast<double>(engine::kMaxGridPoints)) {
    refuse(fmt::format("a grid has at most {} points; use fewer, or --profile", engine::kMaxGridPoints));
  }
  axis.source.axis_count = given.count;
  for (Axis& slower : grid.axes) slower.source.axis_stride *= axis.source.axis_count;
  grid.points *= axis.source.axis_count;
  grid.axes.push_back(axis);
}

}  // namespace

const Axis* Grid::axis_of(int parameter) const {
  const auto found = std::ranges::find(axes, parameter, &Axis::parameter);
  return found == axes.end() ? nullptr : &*found;
}

Grid make_grid(const ScanOptions& options, const model::Model& model) {
  Grid grid;
  for (const GridAxis& axis : options::parse_axes(options)) add_axis(grid, axis, model);
  if (grid.axes.empty()) throw InputError("a scan needs at least one --grid NAME=LO:HI:COUNT");
  return grid;
}

}  // namespace bellfit::inference
