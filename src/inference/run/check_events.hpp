#pragma once

#include <functional>
#include <optional>

#include "bellfit/events.hpp"
#include "bellfit/simulation.hpp"
#include "engine/batches.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

using OutlierFinder = std::function<std::optional<engine::Outlier>(std::span<const double>, engine::Allowed)>;
std::optional<engine::Outlier> find_outlier_on_host(std::span<const double> column, engine::Allowed allowed);
std::int64_t rows_of(const ErrorPool& pool);

// These throw InputError unless events that a caller put together keep the promises of `EventTable`.

/// Reads none of the spans.
void check_form(const EventSpans& events);
void check_values(const EventSpans& events, const OutlierFinder& find_outlier = find_outlier_on_host);
/// That the model's shapes have a meaning for the events.
void check_domains(const Events& events, const model::Model& model, const Observer& observer);
void check_error_pool(const ErrorPool& pool, std::size_t columns);

}  // namespace bellfit::inference
