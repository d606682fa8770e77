#include "inference/search/search_table.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "inference/fit/fit_table.hpp"

namespace bellfit::inference {
namespace {

/// Below this, the asymptotic limits are a tenth too low, and more so in the bands.
constexpr double kFewEvents = 10;
constexpr std::int64_t kFewToys = 200;

bool lacks_limits(const Stop& stop) {
  return is_maximum(stop.status) &&
         !std::ranges::all_of(stop.limits, [](double limit) { return std::isfinite(limit); });
}

std::string full_reason(Stop stop) {
  if (!lacks_limits(stop)) return stop.reason;
  const bool has_failed = std::ranges::any_of(stop.limits, [](double limit) { return std::isnan(limit); });
  stop.remark(has_failed ? "a fit on the way to a limit found no maximum"
                         : "the other parameters can hide any signal");
  return stop.reason;
}

}  // namespace

SearchTable::SearchTable(const Session& session, const SearchPlan& plan, Sink& sink)
    : session_(session), plan_(plan), sink_(sink), keys_(session.fit_key_names().size()) {
  const std::vector<std::string> own = names();
  for (const std::string& name : own) {
    if (std::ranges::count(own, name) > 1)
      throw InputError(
          fmt::format("the result would have two columns called '{}'; rename that --parameter", name));
  }
  std::vector<std::string> header = session.keyed(own);
  if (session.samples() != nullptr) header.erase(header.begin() + static_cast<std::ptrdiff_t>(keys_));
  sink.start(header);
}

std::vector<std::string> SearchTable::names() const {
  std::vector<std::string> all(plan_.signal.names().begin(), plan_.signal.names().end() - 1);
  const std::string& strength = plan_.signal.column_name();
  all.insert(all.end(), {"status", strength, strength + "_err", "significance", "p_local", "limit"});
  for (const cls::Band& band : cls::kBands) all.emplace_back(band.name);
  if (plan_.options.toys > 0) all.insert(all.end(), {"p_global", "toys", "toys_failed"});
  all.emplace_back("reason");
  return all;
}

std::vector<double> SearchTable::numbers_of(const Stop& stop) const {
  std::vector<double> numbers(plan_.signal.strength());
  for (int axis = 0; axis < plan_.signal.strength(); ++axis)
    numbers[axis] = plan_.signal.on_axis(axis, stop.point);
  numbers.insert(numbers.end(),
                 {stop.strength, stop.error, stop.significance(), stop.p_local, stop.limits[kObserved]});
  numbers.insert(numbers.end(), stop.limits.begin(), stop.limits.begin() + kObserved);
  const double toys = std::isnan(stop.failed_toys) ? math::kNaN : static_cast<double>(plan_.options.toys);
  if (plan_.options.toys > 0) numbers.insert(numbers.end(), {stop.p_global, toys, stop.failed_toys});
  return numbers;
}

void SearchTable::write(std::span<const Stop> stops) {
  Matrix numbers(std::ssize(numbers_of(stops.front())), std::ssize(stops));
  TextColumn statuses;
  TextColumn reasons;
  std::vector<std::int64_t> groups;
  std::vector<std::int64_t> rows;
  for (const Stop& stop : stops) {
    const std::vector<double> own = numbers_of(stop);
    for (std::int64_t column = 0; column < numbers.columns(); ++column)
      numbers[column][rows.size()] = own[column];
    statuses.push_back(status_name(stop.status));
    reasons.push_back(full_reason(stop));
    groups.push_back(stop.background->first_group());
    rows.push_back(std::ssize(rows));
    tally(stop);
  }
  std::vector<ColumnView> views = session_.key_views(groups);
  views.resize(keys_);
  numbers.append_views(views);
  views.insert(views.begin() + static_cast<std::ptrdiff_t>(keys_) + plan_.signal.strength(),
               {.texts = &statuses, .index = rows});
  views.push_back({.texts = &reasons, .index = rows});
  sink_.write(numbers.rows(), views);
}

void SearchTable::tally(const Stop& stop) {
  ++rows_;
  summary_.add(stop.status);
  sparse_rows_ += stop.sensitivity.events_under_peak() < kFewEvents ? 1 : 0;
  fewest_events_ = std::fmin(fewest_events_, stop.sensitivity.events_under_peak());
  bounded_rows_ += stop.has_bound ? 1 : 0;
  bounded_limits_ += stop.has_bounded_limit ? 1 : 0;
  unlimited_rows_ += lacks_limits(stop) ? 1 : 0;
  most_failures_ = std::fmax(most_failures_, stop.failed_toys);
}

void SearchTable::note_doubts() const {
  const Observer& observer = session_.observer();
  const std::int64_t toys = plan_.options.toys;
  if (sparse_rows_ > 0 && toys == 0) {
    observer.note(
        fmt::format("in {} of {} rows the background under the peak is below {:g} events (down to {:.2g}), "
                    "so the asymptotic p-values "
                    "and limits are doubtful, and the limits too low; --toys 10000 does without them",
                    sparse_rows_, rows_, kFewEvents, fewest_events_));
  }
  if (bounded_rows_ > 0) {
    observer.note(
        fmt::format("in {} of {} rows none of the {} toys reaches the significance, so the p-value is below "
                    "{:g}; the cell holds that "
                    "bound, and 'reason' says so",
                    bounded_rows_, rows_, toys, 1 / static_cast<double>(toys)));
  }
  if (bounded_limits_ > 0) {
    observer.note(fmt::format(
        "in {} of {} rows no toy has so deep a deficit as the data, so the limit is an upper bound",
        bounded_limits_, rows_));
  }
  if (toys > 0 && toys < kFewToys) {
    observer.note(fmt::format("limits from {} toys scatter by {:.0f}% or more; take at least {}", toys,
                              100 / std::sqrt(static_cast<double>(toys)), kFewToys));
  }
  if (most_failures_ > 0) {
    observer.note(
        fmt::format("up to {:.0f} of the {} toys found no maximum ('toys_failed'). They count as reaching "
                    "each significance, and are "
                    "left out of the limits; a simpler background may help",
                    most_failures_, toys));
  }
  if (unlimited_rows_ > 0) {
    observer.note(fmt::format("{} of {} rows have a limit that is empty or infinite; 'reason' says why{}",
                              unlimited_rows_, rows_,
                              plan_.data.free->model().most_constraints() == 0
                                  ? ""
                                  : ". There is no limit if a wide constraint lets a factor of the signal be "
                                    "0; a log-normal factor, "
                                    "such as exp(0.4*k) with --constrain k=0:1, cannot be"));
  }
}

FitSummary SearchTable::finish() const {
  note_doubts();
  note_statuses(session_.observer(), summary_);
  return summary_;
}

}  // namespace bellfit::inference
