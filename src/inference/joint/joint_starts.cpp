#include "inference/joint/joint_starts.hpp"

#include <cmath>
#include <numeric>

#include "inference/joint/joint_scorer.hpp"

namespace bellfit::inference {
namespace {

using model::kNone;
using model::Role;

/// Strengths, as squared significances. A peak below the first may be a fluctuation. One above the second is
/// none.
constexpr double kShown = 9;
constexpr double kStrong = 25;

struct Weighted {
  double value;
  double weight;
};

/// By selection, so that it takes linear time. NaN if there are none.
double weighted_median(std::span<Weighted> values) {
  const auto weight_of = [](std::span<const Weighted> part) {
    return std::accumulate(part.begin(), part.end(), 0.0,
                           [](double sum, Weighted own) { return sum + own.weight; });
  };
  for (double wanted = weight_of(values) / 2; values.size() > 1;) {
    const std::size_t half = values.size() / 2;
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2, {}, &Weighted::value);
    const double below = weight_of(values.first(half));
    values = below >= wanted ? values.first(half) : values.subspan(half);
    wanted -= below >= wanted ? 0 : below;
  }
  return values.empty() ? math::kNaN : values.front().value;
}

}  // namespace

JointStarts::JointStarts(const StartModels& models, engine::Backend& backend, const JointBatch& batch,
                         std::span<const std::int64_t> event_starts, const engine::FitPlan& search)
    : models_(models),
      joint_(models.joint),
      backend_(backend),
      batch_(batch),
      event_starts_(event_starts),
      search_{.starts = search.starts, .seed = search.seed, .keep_meaningless = true, .scores = false},
      parameters_(joint_.general().layout->parameter_count),
      apart_(joint_, batch.row_count()),
      pooled_(joint_, batch.fit_count()) {
  for (int a = 0; a < joint_.common_count(); ++a) hosts_.push_back(joint_.host_of(a));
  // Kinds that have the same model apart are fitted in one call.
  std::vector<int> like(joint_.kinds.size());
  for (std::size_t kind = 0; kind < like.size(); ++kind) {
    const StartModels::Ordinary& own = models.apart[kind];
    like[kind] = static_cast<int>(
        std::ranges::find(models.apart, own.layout, &StartModels::Ordinary::layout) - models.apart.begin());
    for (int& p : estimators_.emplace_back(joint_.kinds[kind].common)) {
      const auto place = std::ranges::find(own.places, p);
      if (place == own.places.end() || own.layout->parameters[place - own.places.begin()].is_fixed())
        p = kNone;
    }
  }
  std::vector<std::vector<std::int64_t>> rows(like.size());
  for (std::int64_t row = 0; row < batch.row_count(); ++row) rows[like[batch.kinds[row]]].push_back(row);
  for (std::size_t kind = 0; kind < like.size(); ++kind) {
    if (rows[kind].empty()) continue;
    std::vector<std::int64_t> groups(rows[kind].size());
    std::ranges::transform(rows[kind], groups.begin(), [&](std::int64_t row) { return batch.groups[row]; });
    Matrix fits(engine::FitColumns(*models.apart[kind].layout, search_).count, std::ssize(groups));
    backend.fit(models.apart[kind].layout, search_, engine::GroupList::of(groups), fits.all());
    apart_.take(models.apart[kind], fits, rows[kind]);
  }
}

int JointStarts::estimator(std::int64_t row, int common) const {
  return estimators_[batch_.kinds[row]][common];
}

double JointStarts::median(std::int64_t fit, const std::function<int(std::int64_t)>& parameter) const {
  std::vector<Weighted> values;
  for (const std::int64_t row : batch_.rows_of(fit)) {
    const int p = parameter(row);
    const double strength = p == kNone ? 0 : apart_.strength(row, p, batch_.sizes[row]);
    if (strength > 0 && !std::isnan(apart_.values(row)[p]))
      values.push_back({apart_.values(row)[p], strength});
  }
  return weighted_median(values);
}

Proposal JointStarts::consensus(std::int64_t fit, StartModels::Swap swap) const {
  Proposal proposal(joint_.common_count());
  for (int a = 0; a < joint_.common_count(); ++a) {
    proposal[a] = median(fit, [&](std::int64_t row) {
      const int p = estimator(row, a);
      return p == kNone ? kNone : models_.swapped(p, swap);
    });
  }
  return proposal;
}

/// One component has one maximum, wherever its parameters are held.
bool JointStarts::agrees(std::int64_t row, const Proposal& proposal) const {
  constexpr double kMostErrors = 4;
  if (!apart_.is_maximum(row) || models_.leans_on_others[batch_.kinds[row]]) return false;
  for (int a = 0; a < joint_.common_count() && model_of(row).layout->component_count > 1; ++a) {
    const int p = estimator(row, a);
    if (p == kNone || hosts_[a] != kNone) continue;
    const double value = apart_.values(row)[p];
    const bool is_near =
        value == proposal[a] || std::abs(value - proposal[a]) < kMostErrors * apart_.error(row, p);
    if (!is_near || apart_.strength(row, p, batch_.sizes[row]) < kShown) return false;
  }
  return true;
}

bool JointStarts::is_plain(std::int64_t fit, const Proposal& proposal) const {
  constexpr double kMajority = 2.0 / 3;
  if (!models_.swaps.empty()) return false;
  std::vector<double> all(proposal.size()), agreeing(proposal.size()), strongest(proposal.size());
  for (const std::int64_t row : batch_.rows_of(fit)) {
    const bool is_for_it = agrees(row, proposal);
    for (int a = 0; a < joint_.common_count(); ++a) {
      const double strength =
          estimator(row, a) == kNone ? 0 : apart_.strength(row, estimator(row, a), batch_.sizes[row]);
      all[a] += strength;
      agreeing[a] += is_for_it ? strength : 0;
      strongest[a] = std::max(strongest[a], is_for_it ? strength : 0);
    }
  }
  const double least = joint_.general().layout->component_count > 1 ? kStrong : 1;
  for (int a = 0; a < joint_.common_count(); ++a) {
    const bool is_estimated =
        std::ranges::any_of(estimators_, [&](const auto& own) { return own[a] != kNone; });
    if (hosts_[a] == kNone && is_estimated && (strongest[a] < least || agreeing[a] < kMajority * all[a]))
      return false;
  }
  return true;
}

void JointStarts::pool(std::span<const std::int64_t> fits) {
  if (fits.empty()) return;
  std::vector<std::int64_t> starts(batch_.first_rows.size());
  std::ranges::transform(batch_.first_rows, starts.begin(),
                         [&](std::int64_t row) { return event_starts_[row]; });
  Matrix columns(engine::FitColumns(*models_.pooled.layout, search_).count, std::ssize(fits));
  backend_.fit_pooled(models_.pooled.layout, search_, starts, engine::GroupList::of(fits), columns.all());
  pooled_.take(models_.pooled, columns, fits);
}

/// Only what is shared comes from those values. A shared yield is that of one sample, and not of all.
Proposal JointStarts::from_values(std::int64_t fit, std::span<const double> values,
                                  StartModels::Swap swap) const {
  const model::Model& general = joint_.general();
  Proposal proposal = consensus(fit);
  for (int a = 0; a < joint_.common_count(); ++a) {
    const int p = general.common[a];
    const bool is_yield = general.layout->extended && general.layout->parameters[p].role == Role::kAmplitude;
    const double value = values[models_.swapped(p, swap)];
    if (estimators_.back()[a] != kNone && !is_yield && !std::isnan(value)) proposal[a] = value;
  }
  return proposal;
}

std::vector<Proposal> JointStarts::alternatives(std::int64_t fit) const {
  std::vector<Proposal> proposals;
  if (pooled_.is_maximum(fit)) proposals.push_back(from_values(fit, pooled_.values(fit), {}));
  for (const StartModels::Swap swap : models_.swaps) {
    proposals.push_back(consensus(fit, swap));
    if (pooled_.is_maximum(fit)) proposals.push_back(from_values(fit, pooled_.values(fit), swap));
  }
  // The strongest samples speak for themselves, in case the median mixes up what they mean.
  const auto weakest_shown = [&](std::int64_t row) {
    double least = apart_.is_maximum(row) ? math::kInfinity : 0;
    for (int a = 0; a < joint_.common_count(); ++a) {
      if (hosts_[a] == kNone && estimator(row, a) != kNone)
        least = std::min(least, apart_.strength(row, estimator(row, a), batch_.sizes[row]));
    }
    return least < math::kInfinity ? least : 0;
  };
  std::array<std::int64_t, 2> strongest{};
  const auto end = std::ranges::partial_sort_copy(batch_.rows_of(fit), strongest, std::greater(),
                                                  weakest_shown, weakest_shown)
                       .out;
  for (const std::int64_t row : std::span(strongest.begin(), end)) {
    if (weakest_shown(row) > 0) proposals.push_back(from_values(fit, apart_.values(row), {}));
  }
  for (Proposal& proposal : proposals) proposal = with_given_starts(fit, std::move(proposal));
  proposals.push_back(with_given_starts(fit, consensus(fit), /*of_parameters=*/true));
  return proposals;
}

/// Slopes, amplitudes and correlations hardly decide which maximum a sample has.
bool JointStarts::are_distinct(std::int64_t fit, const Proposal& a, const Proposal& b) const {
  constexpr double kNoticeable = 0.3;  // of a width, or of a positive number itself
  const model::Model& general = joint_.general();
  for (int i = 0; i < joint_.common_count(); ++i) {
    const model::Parameter& parameter = general.layout->parameters[general.common[i]];
    if (hosts_[i] != kNone || a[i] == b[i] || parameter.role == Role::kSlope ||
        parameter.role == Role::kAmplitude || parameter.role == Role::kShare ||
        parameter.role == Role::kCorrelation)
      continue;
    double size = std::min(std::abs(a[i]), std::abs(b[i]));
    if (parameter.role == Role::kLocation) {
      const int width = parameter.partner == kNone ? kNone : general.kinships[parameter.partner].common;
      size = width != kNone ? std::min(a[width], b[width])
                            : median(fit, [&](std::int64_t) { return parameter.partner; });
    }
    if (!(std::abs(a[i] - b[i]) < kNoticeable * size)) return true;
  }
  return false;
}

Proposal JointStarts::with_given_starts(std::int64_t fit, Proposal proposal, bool of_parameters) const {
  const model::Model& general = joint_.general();
  const model::Layout& layout = *general.layout;
  for (int a = 0; a < joint_.common_count(); ++a) {
    const int p = general.common[a];
    const double start =
        layout.value_for(batch_.groups[batch_.leads[fit]], layout.starts[layout.common_variable(a)]);
    const bool is_further =
        p >= layout.component_parameter_count && layout.parameters[p].role == Role::kPlain;
    if (std::isfinite(start) && (of_parameters || !is_further)) proposal[a] = start;
  }
  return proposal;
}

void JointStarts::complete(std::int64_t fit, Proposal& proposal) const {
  const model::Model& general = joint_.general();
  for (int a = 0; a < joint_.common_count(); ++a) {
    const int p = general.common[a];
    const int own = hosts_[a] == kNone ? p : joint_.kinds[hosts_[a]].common[a];
    const model::Parameter& parameter = general.layout->parameters[own];
    if (std::isnan(proposal[a]) && pooled_.has_values(fit) &&
        (pooled_.is_maximum(fit) || parameter.role != Role::kPlain)) {
      const bool is_yield = general.layout->extended && parameter.role == Role::kAmplitude;
      proposal[a] =
          pooled_.values(fit)[own] / (is_yield ? static_cast<double>(batch_.rows_of(fit).size()) : 1);
    }
    if (std::isnan(proposal[a]))
      proposal[a] = stand_in_for(hosts_[a] == kNone ? general : joint_.kinds[hosts_[a]], own);
    proposal[a] = std::clamp(proposal[a], general.rules[p].range.lo, general.rules[p].range.hi);
  }
}

Estimates JointStarts::search_again(std::span<const std::int64_t> fits,
                                    std::span<const Proposal> proposals) const {
  std::vector<std::vector<std::int64_t>> rows(joint_.kinds.size());
  std::vector<const double*> held(batch_.row_count());
  for (std::size_t i = 0; i < fits.size(); ++i) {
    for (const std::int64_t row : batch_.rows_of(fits[i])) {
      if (batch_.sizes[row] == 0 || joint_.common_count() == 0 || agrees(row, proposals[i])) continue;
      rows[batch_.kinds[row]].push_back(row);
      held[row] = proposals[i].data();
    }
  }
  const bool has_any = std::ranges::any_of(rows, [](const auto& own) { return !own.empty(); });
  Estimates searched(joint_, has_any ? batch_.row_count() : 0);
  for (int kind = 0; kind < std::ssize(rows); ++kind) {
    if (rows[kind].empty()) continue;
    std::vector<std::int64_t> groups(rows[kind].size());
    std::ranges::transform(rows[kind], groups.begin(), [&](std::int64_t row) { return batch_.groups[row]; });
    StartModels::Ordinary model{
        models_.held_at(kind, {groups.front(), groups.back() + 1 - groups.front()},
                        [&](std::int64_t group) { return held[group - batch_.groups.front()]; }),
        std::vector<int>(parameters_)};
    std::iota(model.places.begin(), model.places.end(), 0);
    Matrix columns(engine::FitColumns(*model.layout, search_).count, std::ssize(groups));
    backend_.fit(model.layout, search_, engine::GroupList::of(groups), columns.all());
    searched.take(model, columns, rows[kind]);
  }
  return searched;
}

/// A sample that is too small to be fitted takes its shape from the largest that is not.
void JointStarts::start_rows(std::int64_t fit, const Proposal& proposal, const Estimates& searched,
                             std::span<double> starts) const {
  const auto own_values = [&](std::int64_t row) {
    return searched.has_values(row) ? searched.values(row)
           : apart_.has_values(row) ? apart_.values(row)
                                    : std::span<const double>();
  };
  const std::int64_t largest = std::ranges::max(batch_.rows_of(fit), {}, [&](std::int64_t row) {
    return own_values(row).empty() ? -1 : batch_.sizes[row];
  });
  const bool has_donor = !own_values(largest).empty();
  const std::span<const double> donor = has_donor ? own_values(largest) : pooled_.values(fit);
  const double donors_size = has_donor ? batch_.sizes[largest] : batch_.size_of(fit);
  for (const std::int64_t row : batch_.rows_of(fit)) {
    const model::Model& model = model_of(row);
    const std::span<const double> own = own_values(row);
    for (int p = 0; p < parameters_; ++p) {
      const bool is_yield = model.layout->extended && model.layout->parameters[p].role == Role::kAmplitude;
      double value = !own.empty() ? own[p] : donor[p] * (is_yield ? batch_.sizes[row] / donors_size : 1);
      const int j = model.layout->parameters[p].variable;
      if (j != kNone && std::isnan(value)) value = stand_in_for(model, p);
      starts[(row - batch_.first_rows[fit]) * parameters_ + p] =
          j == kNone ? value : std::clamp(value, model.layout->limits[j].lo, model.layout->limits[j].hi);
    }
  }
  set_common(fit, proposal, starts);
}

/// A guest starts where its host does.
void JointStarts::set_common(std::int64_t fit, Proposal proposal, std::span<double> starts) const {
  const auto cell = [&](std::int64_t row, int p) -> double& {
    return starts[(row - batch_.first_rows[fit]) * parameters_ + p];
  };
  for (int a = 0; a < joint_.common_count(); ++a) {
    for (const std::int64_t row : batch_.rows_of(fit)) {
      if (batch_.kinds[row] == hosts_[a]) proposal[a] = cell(row, model_of(row).common[a]);
    }
    for (const std::int64_t row : batch_.rows_of(fit))
      set_variable(model_of(row), model_of(row).common[a], proposal[a],
                   [&](int p) -> double& { return cell(row, p); });
  }
}

std::vector<double> JointStarts::starts_of(std::span<const std::int64_t> fits,
                                           std::span<const Proposal> proposals) const {
  const Estimates searched = search_again(fits, proposals);
  std::vector<double> starts;
  for (std::size_t i = 0; i < fits.size(); ++i) {
    const std::size_t size = batch_.rows_of(fits[i]).size() * parameters_;
    starts.resize(starts.size() + size);
    start_rows(fits[i], proposals[i], searched, std::span(starts).last(size));
  }
  return starts;
}

}  // namespace bellfit::inference
