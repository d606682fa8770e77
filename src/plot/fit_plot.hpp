#pragma once

#include "plot/fitted_groups.hpp"
#include "plot/projection.hpp"

namespace bellfit::plot {

inline constexpr int kMostGroups = 12;

/// The SVG of one fit in full.
std::string fit_plot(std::span<const std::string> names, const FittedGroup& group,
                     const PlotOptions& options);
/// Of up to kMostGroups, the first of `group_count`. The legend calls each a `noun`.
std::string side_by_side(std::span<const std::string> names, std::span<const FittedGroup> groups,
                         std::int64_t group_count, std::string_view noun, const PlotOptions& options);
/// Whichever of those suits.
std::string fit_plot(const FittedGroups& groups, const PlotOptions& options);

/// One for each column, in the bins of the group's full plot.
std::vector<Projection> projections_of(const FittedGroup& group, const PlotOptions& options);

}  // namespace bellfit::plot
