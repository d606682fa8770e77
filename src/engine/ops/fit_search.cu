// Runs the search for starting points, with a warp for each group that needs it.

#define BELLFIT_IS_LONG_PROGRAM

#include <algorithm>
#include <span>

#include "engine/ops/fit.hpp"
#include "optimise/step.hpp"
#include "starts/candidates.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using Round = Fitter::Round;

/// With --starts, each search gives so many, and then another begins with other random choices.
constexpr int kStartsOfVariant = 7;

BELLFIT_HD starts::Effort effort_of(Round round) {
  return round.kind == Round::kQuick ? starts::Effort::quick() : starts::Effort::thorough();
}

/// With one exponential background at most, and peaks whose shapes are fixed, log L has a single maximum.
bool may_have_other_maxima(const model::Layout& layout) {
  int shaped = layout.has_formula_shapes() ? 1 : 0;
  for (const model::Component& component : std::span(layout.components, layout.component_count)) {
    if (!std::ranges::all_of(std::span(layout.parameters + component.first, component.size),
                             &model::Parameter::is_fixed))
      shaped += starts::is_peak(component) ? 2 : 1;
  }
  return shaped > 1;
}

struct ListGroups {
  Fits fits;
  GroupList groups;
  Round round;
  int* list;
  std::int64_t* length;

  BELLFIT_DEVICE void operator()(std::int64_t local) const {
    if (needs_search(local)) list[take_ticket(length)] = static_cast<int>(local);
  }

  BELLFIT_DEVICE bool needs_search(std::int64_t local) const {
    const optimise::Progress& first = fits.progress[local];
    if (first.status == Status::kTooFew || !(fits.groups.frame(groups[local]).events.weight() > 0))
      return false;
    if (round.kind == Round::kAsked || !first.suffices) return true;
    if (round.kind == Round::kQuick) return false;
    const std::int64_t best = best_slot(fits, groups, local);
    return !is_final(fits.problem(best, fits.progress[best]));
  }

  /// A component that has vanished may have been looked for in the wrong place. A tail with few events has a
  /// maximum for each few of them, on either side. So has a background's end or turn, and the place of a
  /// template.
  BELLFIT_DEVICE static bool is_final(const optimise::Problem& best) {
    constexpr double kLeastInformation = 12;  // on the logarithm of where a tail begins, with all else fixed
    constexpr double kFarOut = 2.2;           // in widths
    if (!optimise::is_maximum(best.progress.status)) return false;
    for (int k = 0; k < best.structure.component_count; ++k) {
      const model::Traits& traits = best.frame.layout.traits[k];
      if ((traits.is_curved || traits.has_template) && traits.has_tails) return false;
    }
    for (int j = 0; j < best.variables; ++j) {
      const model::Parameter& parameter = best.parameter_of(j);
      if (parameter.role == model::Role::kAmplitude && best.value(j) == 0) return false;
      if (parameter.role == model::Role::kFactor && parameter.partner == model::kNone &&
          (std::abs(best.value(j)) > kFarOut ||
           !(best.hessian()(j, j) * math::square(best.scale()[j]) > kLeastInformation * best.unit)))
        return false;
    }
    return true;
  }
};

struct RunSearch {
  Fits fits;
  GroupList groups;
  Columns<double> events;
  Round round;
  const int* list;
  int variants;
  double* memory;
  std::int64_t size;  ///< of one search's memory
  std::int64_t first = 0;

  BELLFIT_DEVICE void operator()(std::int64_t i, math::ProblemThreads threads) const {
    const std::int64_t local = list[(first + i) / variants];
    const int variant = static_cast<int>((first + i) % variants);
    const std::int64_t group = groups[local];
    const starts::Survey survey(fits.groups.frame(group, threads), sample_of(events, fits.groups, group));
    starts::Arena arena(memory + i * size);
    starts::Search search(survey.frame.layout, effort_of(round), survey.sample.rows, arena);
    search.run(survey, round.seed, variant);

    const bool is_asked = round.kind == Round::kAsked;
    // The rough log L of a curved background is too far from the true one to rule a mixture out.
    const bool tries_all = is_asked || (round.kind == Round::kThorough &&
                                        starts::curved_background(survey.frame.layout) != model::kNone);
    starts::Candidates candidates(search, survey, tries_all ? math::kInfinity : effort_of(round).margin,
                                  round.kind != Round::kQuick);
    const std::int64_t kept = round.kind == Round::kThorough ? best_slot(fits, groups, local) : -1;
    const int begin = is_asked ? 1 + variant * kStartsOfVariant : 0;
    const int end = is_asked ? math::min(begin + kStartsOfVariant, round.starts) : round.starts;
    for (int start = begin; start < end; ++start) {
      const std::int64_t slot = start * groups.count + local;
      if (slot == kept) continue;
      const bool is_found = candidates.next();
      if (!is_found && (start > 0 || kept >= 0)) return;
      optimise::Progress state;
      state.suffices = search.is_settled();
      const optimise::Problem problem = fits.problem(slot, state, threads);
      if (is_found) {
        candidates.place(problem);
        optimise::begin<Manifold>(problem);
      } else {
        problem.stop(Status::kSingular, optimise::Cause::kNoModel);
      }
      fits.submit(slot, problem);
    }
  }
};

}  // namespace

bool Fitter::search(Round round, const Fits& fits, GroupList groups) {
  const model::Layout& layout = context_.layout();
  if (round.kind == Round::kThorough && !may_have_other_maxima(layout)) return false;
  int* list = winners_.reserve<int>(groups.count);
  std::int64_t* length = context_.fresh_counters(1);
  context_.stream.for_each_leaf(groups.count, 50, ListGroups{fits, groups, round, list, length});
  const int variants =
      round.kind == Round::kAsked ? static_cast<int>(math::divide_up(round.starts - 1, kStartsOfVariant)) : 1;
  const std::int64_t count = download(context_.stream, length) * variants;
  if (count == 0) return false;

  starts::Arena measure;
  const starts::Search largest(layout, effort_of(round), context_.events.most_rows(), measure);
  const std::int64_t batch = math::clamp<std::int64_t>(kWorkingBytes / 8 / measure.used(),
                                                       math::min<std::int64_t>(count, 16), count);
  RunSearch run{fits,
                groups,
                context_.events.columns(),
                round,
                list,
                variants,
                search_memory_.reserve<double>(batch * measure.used()),
                measure.used()};
  for (; run.first < count; run.first += batch) {
    context_.checkpoint();
    context_.stream.for_each_warp(math::min(batch, count - run.first), 100 * measure.used(), run);
  }
  return true;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
