#include "inference/run/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "inference/run/check_events.hpp"
#include "inference/run/check_templates.hpp"
#include "inference/run/event_spans.hpp"
#include "inference/run/missing_values.hpp"
#include "inference/run/stored_bins.hpp"
#include "model/catalogue.hpp"

namespace bellfit::inference {
namespace {

template <class Numbers>
std::vector<const double*> pointers_to(const std::vector<Numbers>& columns) {
  std::vector<const double*> pointers(columns.size());
  std::ranges::transform(columns, pointers.begin(), [](const Numbers& column) { return column.data(); });
  return pointers;
}

template <class Numbers>
void point_at(const EventTable<Numbers>& events, engine::EventViews& views) {
  views.values = pointers_to(events.values);
  views.errors = pointers_to(events.errors);
  views.correlations = pointers_to(events.correlations);
  views.covariates = pointers_to(events.covariates);
  views.weights = events.weighting == Weighting::kNone ? nullptr : events.weights.data();
}

void truncate(Events& events, std::size_t size) {
  for (std::vector<Column>* kind :
       {&events.values, &events.errors, &events.correlations, &events.covariates}) {
    for (Column& column : *kind) column.resize(size);
  }
  if (events.weighting != Weighting::kNone) events.weights.resize(size);
}

}  // namespace

Session::Session(Events events, const model::Spec& spec, WorkerPool pool, HostEvents host_events)
    : events_(std::move(events)), measure_(store_bins(events_)), spec_(spec), pool_(std::move(pool)) {
  if (events_.group_starts.empty())
    events_.group_starts = {0, events_.values.empty() ? 0 : std::ssize(events_.values.front())};
  mark_missing_values(events_);
  if (events_.has_samples) {
    samples_ = find_samples(events_, !spec.efficiency.empty());
    joint_ = joint_model();
  }
  if (measure_ != model::Measure::kEvents) count_bins();
  models_ = joint_ ? joint_->kinds : model::make_models(spec, observables());
  const model::Layout& layout = *model().layout;
  pool_.hold(static_cast<double>(events_.group_starts.back()) * sizeof(double) *
             engine::downloaded_columns(layout));
  pool_.apply(model().layout);
  check_domains(events_, model(), observer());
  check_templates(*this);
  pool_.prepare_with([this, host_events](engine::Backend& backend) { load(backend, host_events); });
  note_open_ends();
  if (layout.is_binned()) note_windows(events_, layout, !spec.efficiency.empty(), observer());
  std::set<std::string> noted;
  for (const model::Model& own : joint_ ? std::span(models_) : std::span(models_).last(1)) {
    for (const std::string& note : own.notes) {
      if (noted.insert(note).second) observer().note(note);
    }
  }
}

Session::Session(const EventSpans& events, const model::Spec& spec, WorkerPool pool)
    : Session(outline_of(events), spec, std::move(pool), HostEvents::kKeep) {
  began_on_gpu_ = true;
  events_.group_starts.back() = std::ssize(events.values.front());
  pool_.prepare_with([](engine::Backend&) {});  // The host has no copy to load.
  pool_.expect(0);
  pool_.run_here([&](engine::Backend& backend) {
    check_values(events, [&](std::span<const double> column, engine::Allowed allowed) {
      return backend.find_outlier(column, allowed);
    });
    engine::EventViews views;
    point_at(events, views);
    views.group_starts = events_.group_starts;
    backend.load(std::move(views));
  });
}

model::Observables Session::observables() const {
  return {events_.names,
          events_.window,
          !events_.errors.empty(),
          !events_.correlations.empty(),
          events_.weighting,
          events_.excluded,
          events_.table_columns,
          events_.key_names,
          events_.keys,
          events_.has_errors,
          events_.covariate_names,
          events_.covariate_sources,
          events_.optional,
          measure_};
}

std::shared_ptr<const model::JointModel> Session::joint_model(std::vector<Formula> derive,
                                                              std::span<const std::string> scanned) const {
  if (joint_ && derive.empty() && scanned.empty()) return joint_;
  return std::make_shared<model::JointModel>(
      model::make_joint_model(spec_, observables(), samples()->keys, std::move(derive), scanned));
}

engine::Range Session::groups_of(engine::Range fits) const {
  if (!samples_) return fits;
  const std::int64_t first = samples_->first_samples[fits.first];
  return {first, samples_->first_samples[end_of(fits)] - first};
}

void Session::add_fit(const model::JointModel& joint, std::int64_t fit, JointBatch& batch) const {
  const engine::Range groups = groups_of({fit, 1});
  for (std::int64_t group = groups.first; group < end_of(groups); ++group) {
    batch.add_row(joint, group, samples_ ? samples_->key_of_sample[group] : 0,
                  static_cast<double>(events_.group_starts[group + 1] - events_.group_starts[group]));
  }
  batch.end_fit();
}

void Session::load(engine::Backend& backend, HostEvents host_events) {
  engine::EventViews views;
  point_at(events_, views);
  views.group_starts = events_.group_starts;
  views.are_bins = measure_ != model::Measure::kEvents;
  // The CPU's back end makes its own copy, and two whole copies might not fit.
  if (host_events == HostEvents::kRelease && !pool_.is_on_gpu() && pool_.workers() == 1) {
    views.shrink = [this](engine::EventViews& current, std::int64_t needed) {
      truncate(events_, needed);
      point_at(events_, current);
    };
  }
  backend.load(std::move(views));
}

/// The samples that an efficiency has added have no rows, and no entry in `binned_events`.
void Session::count_bins() {
  const Column& variances =
      events_.covariates[model::bins::variance(static_cast<int>(events_.values.size()))];
  auto binned = events_.binned_events.begin();
  for (std::int64_t group = 0; group < group_count(); ++group) {
    const std::span own(variances.begin() + events_.group_starts[group],
                        variances.begin() + events_.group_starts[group + 1]);
    events_in_bins_.push_back(binned != events_.binned_events.end() && !own.empty()
                                  ? *binned++
                                  : std::ssize(own) - std::ranges::count(own, model::bins::kMasked));
  }
}

void Session::note_open_ends() const {
  if (const auto label = open_ended_component(model())) {
    observer().note(fmt::format(
        "'{}' ends at the outermost events where the window is open; --window NAME=LO:HI sets its range",
        *label));
  }
}

bool Session::has_binned_plain_events() const {
  return !events_.binned_events.empty() && events_.weighting == Weighting::kCounts &&
         std::reduce(events_.weights.begin(), events_.weights.end()) ==
             static_cast<double>(std::reduce(events_.binned_events.begin(), events_.binned_events.end()));
}

double Session::events_per_group() const {
  return static_cast<double>(events_.group_starts.back()) /
         static_cast<double>(std::max<std::int64_t>(group_count(), 1));
}

GroupView Session::events_of(std::int64_t group) const {
  const auto rows_of = [&](const Column& column) {
    return std::span(column.data() + events_.group_starts[group],
                     column.data() + events_.group_starts[group + 1]);
  };
  GroupView view;
  view.group = group;
  for (const Column& column : events_.values) view.values.push_back(rows_of(column));
  for (const Column& column : events_.errors) view.errors.push_back(rows_of(column));
  for (const Column& column : events_.correlations) view.correlations.push_back(rows_of(column));
  for (const Column& column : events_.covariates)
    (measure_ == model::Measure::kEvents ? view.covariates : view.bins).push_back(rows_of(column));
  if (events_.weighting != Weighting::kNone) view.weights = rows_of(events_.weights);
  return model().layout->optional_columns != 0 ? complete_events(view) : view;
}

std::vector<ColumnView> Session::key_views(std::span<const std::int64_t> groups) const {
  std::vector<ColumnView> views(events_.keys.size());
  for (std::size_t key = 0; key < views.size(); ++key)
    views[key] = {.texts = &events_.keys[key], .index = groups};
  return views;
}

std::vector<std::string> Session::keyed(std::span<const std::string> names) const {
  std::vector<std::string> all = events_.key_names;
  // A table with a key of this name must still give the key by it.
  const bool yields_name = names.back() == "reason" && std::ranges::count(all, "reason") > 0;
  for (const std::string& key : all) {
    if (std::ranges::count(names, key) == 0 || (yields_name && key == "reason")) continue;
    observer().note(fmt::format("the result has two columns called '{}'; the first is the key", key));
  }
  all.insert(all.end(), names.begin(), names.end());
  if (yields_name) all.back() = "fit_reason";
  return all;
}

std::optional<std::string> open_ended_component(const model::Model& model) {
  const model::Layout& layout = *model.layout;
  for (int k = 0; k < layout.component_count; ++k) {
    for (int c = 0; c < layout.columns; ++c) {
      if (layout.ends_at_events(k, c)) return model.component_labels[k];
    }
  }
  return std::nullopt;
}

}  // namespace bellfit::inference
