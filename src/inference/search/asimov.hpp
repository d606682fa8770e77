#pragma once

// The Asimov set is the data that the fit without the signal expects, with no scatter. For bins it is their
// expected contents. For events in one column it is a histogram that is fine wherever a component changes.
// With more columns, errors or covariates it is a large weighted sample.

#include "inference/run/event_copy.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// They give limits to about 0.2%.
inline constexpr std::int64_t kDrawnAsimovEvents = 1 << 17;

struct AsimovSet {
  EventCopy rows;  ///< for SearchPlan::asimov, a group for each sample
  Sensitivity sensitivity{};
};

// `rows` are those of `rows_for_toys`.

AsimovSet asimov_histogram(const SearchPlan& plan, const Stop& stop, const EventCopy& rows);
/// Replaces the back end's events.
AsimovSet draw_asimov_set(engine::Backend& backend, const SearchPlan& plan, const Stop& stop,
                          const EventCopy& rows);

/// One with narrower cells, for a single column, even if the data have bins.
AsimovSet fine_histogram(const SearchPlan& plan, const Stop& stop, const EventCopy& rows);

}  // namespace bellfit::inference
