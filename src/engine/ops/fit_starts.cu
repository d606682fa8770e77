// Finding each group's maximum. A first look or a quick search gives the first starts. A thorough search
// follows for the groups that those leave in doubt.

#include "engine/ops/fit.hpp"
#include "optimise/step.hpp"
#include "starts/first_look.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using starts::Binning;

constexpr Slicing kHistogramSlicing{4096, 1024};

/// Gives the sum below each bin edge.
struct FillHistogram {
  Groups groups;
  const double* values;
  const double* weights;
  Sums sums;

  BELLFIT_DEVICE void operator()(std::int64_t index, math::ProblemThreads /*alone*/,
                                 math::Vector cache) const {
    const Item item = sums.items[index];
    if (!item.exists()) return;
    double* below = sums.of_item(index);
    const math::Vector counts = cache.first != nullptr ? cache : math::Vector(below);
    const std::int64_t rows = groups.rows(item.group);
    const Binning binning = Binning::of(groups.frame(item.group), rows);
    // The width is the largest group's, all of which is read only where slices are combined.
    const int edges = sums.items.slicing.slices(rows) > 1 ? sums.width : binning.bins + 1;
    for (int bin = 0; bin < edges; ++bin) counts[bin] = 0;
    const double inverse = 1 / binning.width;
    constexpr int kAhead = 16;  // Loads that are under way together; the padding has room for them.
    for (std::int64_t first = item.begin; first < item.end; first += kAhead) {
      double places[kAhead];
      for (int i = 0; i < kAhead; ++i) places[i] = (values[first + i] - binning.lo) * inverse;
      for (int i = 0; i < kAhead; ++i) {
        if (first + i >= item.end || !(places[i] >= 0 && places[i] <= binning.bins)) continue;
        const int bin = math::min(static_cast<int>(places[i]), binning.bins - 1);
        counts[1 + bin] += weights == nullptr ? 1 : weights[first + i];
      }
    }
    double sum = 0;
    for (int bin = 0; bin < edges; ++bin) below[bin] = sum += counts[bin];
  }
};

Sums make_histograms(Context& context, GroupList groups) {
  Planner& planner = context.planner;
  const Items items = planner.plan(
      {groups.count, nullptr, groups.list != nullptr ? groups.list + groups.first : nullptr, groups.first},
      kHistogramSlicing);
  const Sums sums = planner.reserve(items, Binning::bins_for(context.events.most_rows()) + 1);
  const Columns<double>& events = context.events.columns();
  context.stream.for_each_long(items.count, 2 * planner.typical_length(kHistogramSlicing),
                               FillHistogram{context.groups(), events.values[0], events.weights, sums},
                               {.cache_size = sums.width});
  planner.combine(sums);
  return sums;
}

/// Log L is then concave, as in a sum of templates.
bool has_only_amplitudes(const model::Layout& layout) {
  return layout.has_formula_shapes() && layout.formula_count == 0 && starts::peak_count(layout) == 0 &&
         std::all_of(layout.variables, layout.variables + layout.variable_count, [&](model::Variable own) {
           return layout.parameters[own.parameter].role == model::Role::kAmplitude;
         });
}

/// Whether the first start comes from a first look. Others then need a search only if it says so.
bool takes_first_look(const model::Layout& layout, const FitPlan& plan) {
  if (starts::is_started_in_full(layout) || has_only_amplitudes(layout)) return true;
  if (starts::has_tails(layout)) return false;
  // The first look's own histogram would beat against the bins.
  if (layout.is_binned()) return layout.component_count == 1 || starts::is_lone_spot(layout);
  return layout.component_count == 1 || starts::is_lone_peak(layout) ||
         (plan.starts > 0 && starts::is_only_clusters(layout));
}

bool is_peak_with_errors(const model::Layout& layout) {
  return layout.errors && layout.component_count == 1 && starts::peak_count(layout) == 1;
}

bool needs_no_search(const model::Layout& layout) {
  return starts::is_started_in_full(layout) || has_only_amplitudes(layout) ||
         (layout.component_count == 1 && !starts::has_tails(layout));
}

struct Look {
  [[maybe_unused]] static constexpr bool kWaitsForMemory = true;
  Fits fits;
  GroupList groups;
  Columns<double> events;
  Sums histograms;
  bool looks;
  bool is_kept;  ///< the start, even if a search will follow

  BELLFIT_DEVICE void operator()(std::int64_t slot, math::ProblemThreads threads, math::Vector cache) const {
    const std::int64_t local = slot % groups.count;
    threads.once([&] { fits.group_of_slot[slot] = groups[local]; });
    optimise::Progress state;
    const optimise::Problem problem = fits.problem(slot, state, threads);
    state.suffices = true;
    if (optimise::has_too_few(problem.frame, fits.groups.rows(groups[local]))) {
      problem.stop(Status::kTooFew, optimise::Cause::kTooFew);
    } else if (!(problem.frame.events.weight() > 0)) {
      problem.stop(Status::kSingular, optimise::Cause::kNoModel);
    } else if (looks && place(problem, local, static_cast<int>(slot / groups.count), cache)) {
      optimise::begin<Manifold>(problem);
    } else {
      state = unused();
    }
    fits.submit(slot, problem);
  }

  BELLFIT_DEVICE starts::Cumulative histogram(std::int64_t local, math::Vector cache) const {
    if (histograms.memory == nullptr) return starts::Cumulative();
    const double* below = histograms.of_problem(local);
    if (cache.first == nullptr) return starts::Cumulative(below);
    const int bins = Binning::bins_for(fits.groups.rows(groups[local]));
    for (int edge = 0; edge <= bins; ++edge) cache[edge] = below[edge];
    return starts::Cumulative(cache.first, kRecordStride);
  }

  BELLFIT_DEVICE __attribute__((noinline)) bool place(const optimise::Problem& problem, std::int64_t local,
                                                      int start, math::Vector cache) const {
    const starts::Survey survey(problem.frame, sample_of(events, fits.groups, groups[local]));
    const starts::FirstLook look(problem, survey, histogram(local, cache));
    if (start > 0) return look.place_narrower(start);
    problem.progress.suffices = look.place(!is_kept);
    return is_kept || problem.progress.suffices;
  }
};

/// Each item is one piece of a slot's Progress, so that a warp writes contiguous memory.
struct LeaveUnused {
  struct [[gnu::may_alias]] alignas(optimise::Progress) Piece {
    std::int64_t words[alignof(optimise::Progress) / sizeof(std::int64_t)];
  };
  static constexpr int kPieces = kIsGpu ? sizeof(optimise::Progress) / sizeof(Piece) : 1;
  Fits fits;
  GroupList groups;
  std::int64_t first_slot;
  optimise::Progress state = unused();

  BELLFIT_DEVICE void operator()(std::int64_t item) const {
    const std::int64_t i = item / kPieces;
    if (item % kPieces == 0) fits.group_of_slot[first_slot + i] = groups[i % groups.count];
    if constexpr (kIsGpu) {
      reinterpret_cast<Piece*>(fits.progress + first_slot)[item] =
          reinterpret_cast<const Piece*>(&state)[item % kPieces];
    } else {
      fits.progress[first_slot + i] = state;
    }
  }
};

}  // namespace

int Fitter::start_count(const FitPlan& plan) const {
  constexpr int kForOnePeak = 5;
  constexpr int kForMore = 9;
  constexpr int kForTails = 13;
  const model::Layout& layout = context_.layout();
  if (needs_no_search(layout)) {
    const int useful = is_peak_with_errors(layout) && !starts::is_started_in_full(layout)
                           ? starts::FirstLook::kStartsWithErrors
                           : 1;
    return plan.starts > 0 ? math::min(plan.starts, useful) : useful;
  }
  if (plan.starts > 0) return plan.starts;
  if (starts::has_tails(layout) && layout.component_count > 2) return kForTails;
  return layout.component_count == 2 && takes_first_look(layout, plan) ? kForOnePeak : kForMore;
}

void Fitter::take_first_look(const FitPlan& plan, const Fits& fits, GroupList groups) {
  const model::Layout& layout = context_.layout();
  const bool looks = takes_first_look(layout, plan);
  const bool is_own = looks && !starts::is_started_in_full(layout);
  const Sums histograms = is_own && starts::is_lone_peak(layout) ? make_histograms(context_, groups) : Sums{};
  const std::int64_t looked = needs_no_search(layout) ? fits.count : groups.count;
  const std::int64_t cost = 2000 + 20 * math::min<std::int64_t>(context_.events.mean_rows(), 4096);
  // Sums over events depend on the number of threads, so the sharing may depend on the model alone.
  context_.stream.for_each_long(looked, cost,
                                Look{fits, groups, context_.events.columns(), histograms, looks,
                                     plan.starts > 0 || needs_no_search(layout)},
                                {is_own && starts::is_only_clusters(layout), histograms.width});
  context_.stream.for_each_leaf((fits.count - looked) * LeaveUnused::kPieces, 20,
                                LeaveUnused{fits, groups, looked});
}

Fits Fitter::maximise(const FitPlan& plan, GroupList groups) {
  constexpr int kQuickStarts = 4;
  const model::Layout& layout = context_.layout();
  const int count = start_count(plan);
  const Fits fits = minimiser_.reserve(groups.count * count);
  take_first_look(plan, fits, groups);
  const bool searches = !needs_no_search(layout);
  if (searches && (plan.starts == 0 || !takes_first_look(layout, plan)))
    search({Round::kQuick, plan.starts == 0 ? kQuickStarts : 1, plan.seed}, fits, groups);
  if (searches && plan.starts > 1) search({Round::kAsked, count, plan.seed}, fits, groups);
  climb(fits, /*doubts_spikes=*/plan.starts == 0);
  if (searches && plan.starts == 0 && search({Round::kThorough, count, plan.seed}, fits, groups))
    climb(fits, /*doubts_spikes=*/plan.starts == 0);
  return fits;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
