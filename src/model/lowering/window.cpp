#include "model/lowering/window.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

/// The gaps are sorted by their lower ends.
std::vector<Interval> segments_between(Interval window, std::span<const Interval> gaps) {
  std::vector<Interval> segments;
  for (const Interval gap : gaps) {
    if (window.lo < std::min(gap.lo, window.hi)) segments.push_back({window.lo, std::min(gap.lo, window.hi)});
    window.lo = std::max(window.lo, gap.hi);
  }
  if (window.lo < window.hi) segments.push_back(window);
  return segments;
}

std::vector<Interval> gaps_in(const Observables& observables, std::size_t column, Interval window) {
  std::vector<Interval> gaps;
  for (const auto& [name, gap] : observables.excluded) {
    if (text::find_name(name, observables.names, "observed column", "--exclude") != column) continue;
    if (!(gap.lo < gap.hi))
      throw InputError(fmt::format("--exclude {}: the range is empty; LO must be below HI", name));
    if (gap.lo < window.hi && gap.hi > window.lo) gaps.push_back(gap);
  }
  std::ranges::sort(gaps, {}, &Interval::lo);
  return gaps;
}

}  // namespace

void set_window(Layout& layout, const Observables& observables) {
  if (!observables.window.empty() && observables.window.size() != observables.names.size())
    throw InputError("a window needs one interval for each column");
  for (int column = 0; column < layout.columns; ++column) {
    const Interval bounds = layout.bounds[column] =
        observables.window.empty() ? Interval{} : observables.window[column];
    if (!(bounds.lo < bounds.hi)) throw InputError("the window is empty; LO must be below HI");
    const std::vector<Interval> gaps = gaps_in(observables, column, bounds);
    const std::vector<Interval> segments = segments_between(bounds, gaps);
    const std::string& name = observables.names[column];
    if (segments.empty())
      throw InputError(fmt::format("--exclude leaves nothing of the window of '{}'; exclude less", name));
    if (segments.size() > kMaxGaps + 1)
      throw InputError(fmt::format("--exclude cuts {} gaps into '{}', but a column may have {}",
                                   segments.size() - 1, name, kMaxGaps));
    std::ranges::copy(segments, layout.segments[column].of);
    layout.segments[column].count = static_cast<int>(segments.size());
    layout.window.has_gaps |= !gaps.empty();
    if (std::isfinite(bounds.lo) || std::isfinite(bounds.hi) || !gaps.empty())
      layout.window.column[layout.window.count++] = column;
  }
}

}  // namespace bellfit::model
