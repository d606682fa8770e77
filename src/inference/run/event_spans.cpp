#include "inference/run/event_spans.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "device/gpu_runtime.hpp"

namespace bellfit::inference {
namespace {

template <class From, class Convert>
auto with_columns_converted(const EventTable<From>& events, const Convert& convert) {
  using To = decltype(convert(events.weights));
  const auto convert_all = [&](const std::vector<From>& columns) {
    std::vector<To> converted(columns.size());
    std::ranges::transform(columns, converted.begin(), convert);
    return converted;
  };
  return EventTable<To>{events.names,
                        convert_all(events.values),
                        events.window,
                        convert_all(events.errors),
                        convert_all(events.correlations),
                        events.weighting,
                        convert(events.weights),
                        events.group_starts,
                        events.key_names,
                        events.keys,
                        events.excluded,
                        events.table_columns,
                        events.covariate_names,
                        convert_all(events.covariates),
                        events.covariate_sources,
                        events.has_errors,
                        events.optional,
                        events.has_samples,
                        convert_all(events.lower_edges),
                        convert_all(events.upper_edges),
                        convert(events.variances),
                        events.binned_events,
                        events.weights_name};
}

}  // namespace

std::vector<NamedColumn> columns_of(const EventSpans& events) {
  std::vector<NamedColumn> columns;
  for (std::size_t i = 0; i < events.values.size(); ++i) {
    columns.push_back(
        {events.names[i], events.values[i], events.window.empty() ? Interval{} : events.window[i]});
  }
  for (const auto& column : events.errors) columns.push_back({"an error column", column, {.lo = 0}});
  for (const auto& column : events.correlations) columns.push_back({"a correlation column", column, {-1, 1}});
  for (std::size_t i = 0; i < events.covariates.size(); ++i)
    columns.push_back({events.covariate_names[i], events.covariates[i], {}});
  if (events.weighting == Weighting::kCounts) columns.push_back({"the counts", events.weights, {.lo = 0}});
  if (events.weighting == Weighting::kWeights) columns.push_back({"the weights", events.weights, {}});
  return columns;
}

EventSpans spans_of(const Events& events) {
  return {
      with_columns_converted(events, [](const Column& column) { return std::span<const double>(column); }),
      Device::cpu()};
}

Events copy_of(const EventSpans& events) {
  return with_columns_converted(events, [](std::span<const double> column) { return Column(column); });
}

Events outline_of(const EventSpans& events) {
  return with_columns_converted(events, [](std::span<const double>) { return Column(); });
}

RunOptions staying_on(Device gpu, RunOptions run) {
  const bool is_named = !run.device.empty() && run.device != "auto";
  if (run.cluster != nullptr || (is_named && std::ranges::count(parse_devices(run.device), gpu) == 0)) {
    throw InputError(fmt::format(
        "events on {} are worked on there; name no other device, or give them in host memory", gpu.name()));
  }
  run.device = gpu.name();
  return run;
}

void await_on_gpu(Device gpu, std::string_view name, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const DeviceGuard guard(gpu);
  for (const std::byte* end : {&bytes.front(), &bytes.back()}) {
    const std::optional<int> owner = device::runtime().owner_of(end);
    if (owner == gpu.index()) continue;
    throw InputError(fmt::format("{} was said to be on {}, but {} in {}; correct `location` or the span",
                                 name, gpu.name(), end == bytes.data() ? "is" : "ends",
                                 owner ? "the memory of " + Device::cuda(*owner).name() : "host memory"));
  }
  device::runtime().finish();
}

void await_on_gpu(Device gpu, std::span<const NamedColumn> columns) {
  for (const NamedColumn& column : columns) await_on_gpu(gpu, column.name, std::as_bytes(column.numbers));
}

}  // namespace bellfit::inference
