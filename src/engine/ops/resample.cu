#include "engine/ops/resample.hpp"

#include "math/draw.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct Replicate {
  Columns<double> source;
  Columns<double> replicas;
  EventStore::Form form;
  std::int64_t rows;  ///< of the source
  Weighting weighting;
  std::uint64_t seed;
  std::int64_t first_replica;
  std::int64_t first_row;

  BELLFIT_DEVICE void operator()(std::int64_t place) const {
    const std::int64_t row = place % rows;
    for (int a = 0; a < form.columns; ++a) {
      replicas.values[a][place] = source.values[a][row];
      for (int b = form.correlations ? 0 : a; b <= a && form.errors; ++b)
        replicas.covariance[math::lower(a, b)][place] = source.covariance[math::lower(a, b)][row];
    }
    for (int c = 0; c < form.covariates; ++c) replicas.covariates[c][place] = source.covariates[c][row];
    math::Random random(seed, math::Purpose::kReplica, first_replica + place / rows, first_row + row);
    replicas.weights[place] = draw_weight(random, row);
  }

  /// A weighted bin is taken to hold as many events of equal weight as give its content and its variance.
  BELLFIT_DEVICE double draw_weight(math::Random& random, std::int64_t row) const {
    const auto poisson = [&](double mean) { return static_cast<double>(math::draw_poisson(random, mean)); };
    const double weight = weighting == Weighting::kNone ? 1 : source.weights[row];
    if (weighting != Weighting::kWeights) return poisson(weight);
    if (!form.bins) return weight * poisson(1);
    const double variance = source.covariates[model::bins::variance(form.columns)][row];
    if (!(variance > 0)) return weight;
    return weight == 0 ? std::sqrt(variance) * random.normal()
                       : variance / weight * poisson(weight * weight / variance);
  }
};

}  // namespace

void resample(Context& context, const EventStore& source, const Resampling& resampling) {
  const std::int64_t rows = source.event_count();
  std::vector<std::int64_t> starts{0};
  starts.reserve(resampling.replicas.count * source.group_count() + 1);
  for (std::int64_t replica = 0; replica < resampling.replicas.count; ++replica) {
    for (std::int64_t group = 0; group < source.group_count(); ++group)
      starts.push_back(starts.back() + source.rows(group));
  }
  EventStore::Form form = source.form();
  form.weights = true;
  context.events.allocate(form, starts);
  context.events.load_constraint_shifts(resampling.constraint_shifts);
  context.stream.for_each_long(
      starts.back(), 50,
      Replicate{source.columns(), context.events.columns(), form, rows, resampling.weighting, resampling.seed,
                resampling.replicas.first, resampling.first_row});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
