#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bellfit/status.hpp"
#include "inference/checks/goodness_of_fit.hpp"
#include "inference/run/group_view.hpp"
#include "model/model.hpp"

namespace bellfit::plot {

inline constexpr int kMostGroups = 12;

struct FittedGroup {
  std::string title;  ///< the group's key, as in "run = 7"; empty without groups
  model::Model model;
  inference::GroupView events;
  Status status = Status::kOk;
  /// One for each of the layout's parameters, hidden ones included, and derived quantities. NaN is "not
  /// known".
  std::vector<double> values;
  std::vector<double> errors;
  inference::GoodnessOfFit goodness;  ///< shown if it is known
};

/// The SVG of one fit in full, or of up to kMostGroups side by side, the first of `group_count`. The legend
/// calls each a `noun`.
std::string fit_plot(std::span<const std::string> column_names, std::span<const FittedGroup> groups,
                     std::int64_t group_count, std::string_view noun = "group");

}  // namespace bellfit::plot
