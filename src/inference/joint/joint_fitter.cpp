#include "inference/joint/joint_fitter.hpp"

#include <cmath>

#include "bellfit/fit_summary.hpp"
#include "inference/joint/joint_starts.hpp"
#include "optimise/cause.hpp"

namespace bellfit::inference {
namespace {

using engine::FitColumns;

bool takes_further_fits(const engine::FitPlan& plan) {
  return plan.interval_drop > 0 || plan.significance_of != model::kNone;
}

/// A later climb starts from the values, and so needs them all.
std::vector<engine::FitPlan> for_searching(std::vector<engine::FitPlan> plans) {
  if (!takes_further_fits(plans.back())) return plans;
  for (engine::FitPlan& plan : plans)
    plan = {.starts = plan.starts, .seed = plan.seed, .keep_meaningless = true};
  return plans;
}

/// Fits that have not been tried have too few events.
JointResults untried(const JointBatch& batch, const FitColumns& form) {
  JointResults results{Matrix::unknown(form.count, batch.row_count()),
                       std::vector(batch.leads.size(), math::kNaN),
                       std::vector<std::int64_t>(batch.leads.size())};
  std::ranges::fill(results.columns[FitColumns::kStatus], static_cast<int>(Status::kTooFew));
  std::ranges::fill(results.columns[FitColumns::kIterations], 0);
  std::ranges::fill(results.columns[form.reason], optimise::Reason{optimise::Cause::kTooFew}.packed());
  return results;
}

void copy_fit(const JointResults& from, const JointBatch& from_batch, std::int64_t from_fit, JointResults& to,
              const JointBatch& to_batch, std::int64_t to_fit) {
  for (std::int64_t column = 0; column < to.columns.columns(); ++column) {
    std::copy_n(&from.columns[column][from_batch.first_rows[from_fit]], from_batch.rows_of(from_fit).size(),
                &to.columns[column][to_batch.first_rows[to_fit]]);
  }
  to.log_likelihoods[to_fit] = from.log_likelihoods[from_fit];
  to.blamed[to_fit] = from.blamed[from_fit];
}

}  // namespace

/// Every fit climbs from its samples' consensus. Those in doubt go on to the alternatives, round by round.
class JointFitter::Search {
 public:
  Search(const JointFitter& fitter, engine::Backend& backend, const JointBatch& batch,
         std::span<const std::int64_t> event_starts)
      : fitter_(fitter),
        joint_(fitter.model()),
        backend_(backend),
        batch_(batch),
        starts_(fitter.start_models_, backend, batch, event_starts, fitter.plan_),
        best_(untried(batch, fitter.searcher_.places())),
        tried_(batch.fit_count()) {
    for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
      if (!fitter.has_too_few(batch, fit)) fits_.push_back(fit);
    }
  }

  JointResults run() {
    std::vector<std::int64_t> doubtful = try_consensus();
    try_alternatives(doubtful);
    // The weak samples were searched under a proposal, from which the maximum may be far.
    for (const std::int64_t fit : fits_) propose(fit, common_values_of(fit));
    climb();
    return takes_further_fits(fitter_.plan_) ? finish() : std::move(best_);
  }

 private:
  /// Returns the fits that are left in doubt.
  std::vector<std::int64_t> try_consensus() {
    std::vector<Proposal> proposals;
    std::vector<std::int64_t> doubtful;
    for (const std::int64_t fit : fits_) {
      if (!starts_.is_plain(fit,
                            proposals.emplace_back(starts_.with_given_starts(fit, starts_.consensus(fit)))))
        doubtful.push_back(fit);
    }
    starts_.pool(doubtful);
    for (std::size_t i = 0; i < fits_.size(); ++i) propose(fits_[i], std::move(proposals[i]));
    climb();
    std::vector<std::int64_t> failed;
    std::ranges::copy_if(fits_, std::back_inserter(failed), [&](std::int64_t fit) {
      return !is_maximum(status_at(best_.columns, batch_.leads[fit])) &&
             !std::ranges::binary_search(doubtful, fit);
    });
    starts_.pool(failed);
    doubtful.insert(doubtful.end(), failed.begin(), failed.end());
    std::ranges::sort(doubtful);
    return doubtful;
  }

  void try_alternatives(std::span<const std::int64_t> fits) {
    std::vector<std::vector<Proposal>> queues;
    for (const std::int64_t fit : fits) std::ranges::reverse(queues.emplace_back(starts_.alternatives(fit)));
    do {
      for (std::size_t i = 0; i < fits.size(); ++i) {
        for (bool is_taken = false; !is_taken && !queues[i].empty(); queues[i].pop_back())
          is_taken = propose(fits[i], std::move(queues[i].back()));
      }
    } while (climb());
  }

  /// For the next climb, unless one like it has been tried, or as many as --starts allows.
  bool propose(std::int64_t fit, Proposal proposal) {
    if (fitter_.plan_.starts > 0 && std::ssize(tried_[fit]) >= fitter_.plan_.starts) return false;
    starts_.complete(fit, proposal);
    const auto is_like_it = [&](const Proposal& other) {
      return !starts_.are_distinct(fit, other, proposal);
    };
    if (std::ranges::any_of(tried_[fit], is_like_it)) return false;
    tried_[fit].push_back(proposal);
    next_fits_.push_back(fit);
    next_proposals_.push_back(std::move(proposal));
    return true;
  }

  /// False if nothing was proposed.
  bool climb() {
    constexpr double kMargin = 1e-4;  // by which climbs to the same maximum may differ
    const std::vector<std::int64_t> fits = std::exchange(next_fits_, {});
    if (fits.empty()) return false;
    std::vector<double> starts = starts_.starts_of(fits, std::exchange(next_proposals_, {}));
    if (std::ssize(fits) == batch_.fit_count() && !has_climbed_) {
      best_ = fitter_.searcher_.climb(backend_, batch_, std::move(starts));
      return has_climbed_ = true;
    }
    const JointBatch part = part_of(fits);
    const JointResults results = fitter_.searcher_.climb(backend_, part, std::move(starts));
    for (std::int64_t i = 0; i < std::ssize(fits); ++i) {
      if (tried_[fits[i]].size() == 1 ||
          merit_of(results, part, i) > merit_of(best_, batch_, fits[i]) + kMargin)
        copy_fit(results, part, i, best_, batch_, fits[i]);
    }
    return has_climbed_ = true;
  }

  /// As optimise::merit_of.
  double merit_of(const JointResults& results, const JointBatch& batch, std::int64_t fit) const {
    constexpr double kHandicapOfFailure = 5;
    const std::int64_t row = batch.first_rows[fit] + results.blamed[fit];
    const optimise::Cause cause =
        optimise::Reason::unpacked(results.columns[fitter_.searcher_.places().reason][row]).cause;
    if (std::isnan(results.log_likelihoods[fit]) || cause >= optimise::Cause::kThin) return -math::kInfinity;
    return results.log_likelihoods[fit] -
           (is_maximum(status_at(results.columns, row)) ? 0 : kHandicapOfFailure);
  }

  /// A failure's values say nothing.
  Proposal common_values_of(std::int64_t fit) const {
    const std::int64_t lead = batch_.leads[fit];
    Proposal values = tried_[fit].front();
    for (int a = 0; a < joint_.common_count() && is_maximum(status_at(best_.columns, lead)); ++a) {
      const double value =
          best_.columns[FitColumns::kValues + joint_.kinds[batch_.kinds[lead]].common[a]][lead];
      if (!std::isnan(value)) values[a] = value;
    }
    return values;
  }

  JointBatch part_of(std::span<const std::int64_t> fits) const {
    JointBatch part;
    for (const std::int64_t fit : fits) part.add_fit_of(joint_, batch_, fit);
    return part;
  }

  /// Climbs once more from where each fit has ended, with all that was asked for.
  JointResults finish() const {
    JointResults finished = untried(batch_, fitter_.finisher_.places());
    if (fits_.empty()) return finished;
    const JointBatch part = part_of(fits_);
    std::vector<double> starts;
    for (const std::int64_t fit : fits_) {
      for (const std::int64_t row : batch_.rows_of(fit)) {
        for (int p = 0; p < joint_.general().layout->parameter_count; ++p)
          starts.push_back(best_.columns[FitColumns::kValues + p][row]);
      }
    }
    const JointResults results = fitter_.finisher_.climb(backend_, part, std::move(starts));
    for (std::int64_t i = 0; i < std::ssize(fits_); ++i) {
      copy_fit(results, part, i, finished, batch_, fits_[i]);
      for (const std::int64_t row : batch_.rows_of(fits_[i]))
        finished.columns[FitColumns::kIterations][row] = best_.columns[FitColumns::kIterations][row];
    }
    return finished;
  }

  const JointFitter& fitter_;
  const model::JointModel& joint_;
  engine::Backend& backend_;
  const JointBatch& batch_;
  JointStarts starts_;
  JointResults best_;
  bool has_climbed_ = false;
  std::vector<std::int64_t> fits_;  ///< that have events enough
  std::vector<std::vector<Proposal>> tried_;
  std::vector<std::int64_t> next_fits_;
  std::vector<Proposal> next_proposals_;
};

JointFitter::JointFitter(std::shared_ptr<const model::JointModel> joint, std::vector<engine::FitPlan> plans)
    : joint_(std::move(joint)),
      plan_(plans.back()),
      scorer_(*joint_),
      start_models_(*joint_),
      searcher_(*joint_, scorer_, for_searching(plans)),
      finisher_(*joint_, scorer_, plans) {
  for (int kind = 0; kind < std::ssize(joint_->kinds); ++kind) {
    const std::vector<int> own = joint_->own_parameters(kind);
    own_counts_.push_back(static_cast<int>(own.size()));
    own_shape_counts_.push_back(static_cast<int>(std::ranges::count_if(own, [&](int p) {
      return joint_->general().layout->parameters[p].role != model::Role::kAmplitude;
    })));
  }
}

JointResults JointFitter::fit(engine::Backend& backend, const JointBatch& batch,
                              std::span<const std::int64_t> event_starts) const {
  return Search(*this, backend, batch, event_starts).run();
}

double JointFitter::free_count(const JointBatch& batch, std::int64_t fit) const {
  double count = joint_->common_count();
  for (const std::int64_t row : batch.rows_of(fit)) count += own_counts_[batch.kinds[row]];
  return count;
}

/// As optimise::has_too_few, for all samples together. An empty one's own variables are not asked of it.
bool JointFitter::has_too_few(const JointBatch& batch, std::int64_t fit) const {
  const model::Model& general = joint_->general();
  auto variables = static_cast<double>(std::ranges::count_if(general.common, [&](int p) {
    return !general.is_guest(p) && general.layout->parameters[p].role != model::Role::kAmplitude;
  }));
  for (const std::int64_t row : batch.rows_of(fit))
    variables += batch.sizes[row] > 0 ? own_shape_counts_[batch.kinds[row]] : 0;
  const double events = batch.size_of(fit);
  return events == 0 || events * general.layout->columns < variables;
}

}  // namespace bellfit::inference
