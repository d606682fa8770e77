#include "engine/ops/simulate.hpp"

#include <memory>

#include "bellfit/errors.hpp"
#include "engine/ops/drawers.hpp"
#include "model/constraint_shifts.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using math::Purpose;
using math::Random;

/// The events that one call draws, which in a joint simulation are one sample of each set.
struct DrawnSets {
  const std::int64_t* starts;  ///< of the sets, among those events
  std::int64_t count;
  const std::int64_t* group_starts;
  std::uint64_t seed;
  std::int64_t first_set;
  std::int64_t first_event;
  int sample;
  int samples;

  // These two name an event's stream of random numbers.
  BELLFIT_INLINE std::uint64_t number(std::int64_t set) const { return (first_set + set) * samples + sample; }
  BELLFIT_INLINE std::uint64_t index(std::int64_t set, std::int64_t event) const {
    return first_event + event - starts[set];
  }
  /// Where the event is stored.
  BELLFIT_INLINE std::int64_t row(std::int64_t set, std::int64_t event) const {
    return samples == 1 ? event : group_starts[set * samples + sample] + (event - starts[set]);
  }
  /// Moves `set` on to the event's.
  BELLFIT_INLINE void find(std::int64_t event, std::int64_t& set) const {
    while (starts[set + 1] <= event) ++set;
  }
};

#ifdef __CUDACC__

constexpr int kEventsOfThread = 32;
/// An item is a run of events, which saves looking up the set of each.
constexpr int kRun = kEventsOfThread * math::kWarp;

/// A warp takes one choice at a time, so that its threads run the same code. Computing an event's first
/// random numbers again is cheaper than keeping them.
template <class AnyDrawer>
BELLFIT_LEAF void draw_run(const AnyDrawer& drawer, const DrawnSets& sets, Range run,
                           math::ProblemThreads threads) {
  const std::int64_t first_set = owner_of(sets.starts, sets.count, run.first);
  threads.each(math::kWarp, [&](int lane) {
    std::int64_t set = first_set;
    const auto event_at = [&](int place) { return run.first + place * math::kWarp + lane; };
    const auto stream_of = [&](std::int64_t event) {
      sets.find(event, set);
      return Random(sets.seed, Purpose::kEvent, sets.number(set), sets.index(set, event));
    };
    unsigned members[model::kMaxComponents] = {};  // a bit for each of the thread's events
    for (int place = 0; event_at(place) < run.first + run.count; ++place) {
      Random random = stream_of(event_at(place));
      members[drawer.choose(random)] |= 1U << place;
    }
    for (int choice = 0; choice < drawer.choices(); ++choice) {
      __syncwarp();
      set = first_set;
      drawer.with_choice(choice, [&](const auto& draw) {
        for (unsigned left = members[choice]; left != 0; left &= left - 1) {
          const std::int64_t event = event_at(__ffs(static_cast<int>(left)) - 1);
          Random random = stream_of(event);
          drawer.pass_choice(random);
          draw(random, sets.row(set, event));
        }
      });
    }
  });
}

#else

constexpr int kRun = math::RandomRun::kLength;

/// A CPU cannot predict an event's component. With the events sorted by that, it works on several at once.
template <class AnyDrawer>
BELLFIT_LEAF void draw_run(const AnyDrawer& drawer, const DrawnSets& sets, Range run,
                           math::ProblemThreads /*one*/) {
  const auto count = static_cast<int>(run.count);
  math::RandomRun streams(sets.seed, Purpose::kEvent);
  std::int64_t rows[kRun];
  std::int64_t set = owner_of(sets.starts, sets.count, run.first);
  for (int i = 0; i < count; ++i) {
    sets.find(run.first + i, set);
    streams.name(i, sets.number(set), sets.index(set, run.first + i));
    rows[i] = sets.row(set, run.first + i);
  }
  streams.compute(count, drawer.usual_numbers());
  int choices[kRun];
  for (int i = 0; i < count; ++i) {
    Random random = streams[i];
    choices[i] = drawer.choose(random);
  }
  for (int choice = 0; choice < drawer.choices(); ++choice) {
    int members[kRun];
    int size = 0;
    for (int i = 0; i < count; ++i) {
      members[size] = i;
      size += choices[i] == choice ? 1 : 0;
    }
    drawer.with_choice(choice, [&](const auto& draw) BELLFIT_INLINE_IN_LEAF {
      for (const int i : std::span(members, size)) {
        Random random = streams[i];
        drawer.pass_choice(random);
        draw(random, rows[i]);
      }
    });
  }
}

#endif

template <class AnyDrawer>
struct DrawEvents {
  AnyDrawer drawer;
  DrawnSets sets;

  BELLFIT_DEVICE void operator()(std::int64_t run, math::ProblemThreads threads) const {
    const std::int64_t first = run * kRun;
    draw_run(drawer, sets, {first, math::min<std::int64_t>(kRun, sets.starts[sets.count] - first)}, threads);
  }
};

struct DrawConstraints {
  const model::Layout* layout;
  const Truth* truth;
  std::uint64_t seed;
  std::int64_t first_set;
  double* shifts;

  BELLFIT_DEVICE void operator()(std::int64_t set) const {
    model::draw_constraint_shifts(*layout, truth->parameters, seed, first_set + set,
                                  shifts + set * layout->constraint_count);
  }
};

}  // namespace

void Simulator::load_error_pool(EventViews events) {
  events.values = events.errors;
  events.weights = nullptr;
  events.shrink = nullptr;
  error_pool_.load(events);
}

void Simulator::make_room(const Simulation& simulation) {
  const model::Layout& layout = context_.layout();
  EventStore& store = context_.events;
  store.allocate({layout.columns, layout.errors, layout.errors && error_pool_.form().correlations, false,
                  layout.covariates},
                 simulation.samples > 1 ? simulation.sample_starts : simulation.set_starts);
  store.load_constraint_shifts(simulation.constraint_shifts);
}

void Simulator::simulate(const Simulation& simulation) {
  const model::Layout& layout = context_.layout();
  if (layout.errors && error_pool_.event_count() == 0)
    throw InputError("there are no errors to draw from: --errors-from has no usable row");
  EventStore& store = context_.events;
  if (simulation.sample == 0) make_room(simulation);
  const std::vector<std::int64_t>& starts = simulation.set_starts;
  const DrawnSets sets{simulation.samples > 1
                           ? upload(context_.stream, starts_, starts.data(), std::ssize(starts))
                           : store.groups().starts,
                       std::ssize(starts) - 1,
                       store.groups().starts,
                       simulation.seed,
                       simulation.first_set,
                       simulation.first_event,
                       simulation.sample,
                       simulation.samples};
  const auto host_truth = std::make_unique<Truth>(layout, simulation.truth);
  const Truth* truth = upload(context_.stream, truth_, host_truth.get(), 1);
  const auto draw = [&]<class AnyDrawer>(const AnyDrawer& drawer) {
    context_.stream.for_each_warp(math::divide_up(starts.back(), kRun), 20 * kRun,
                                  DrawEvents<AnyDrawer>{drawer, sets});
  };
  const Drawer common{context_.groups().layout, store.columns(), error_pool_.columns()};
  const bool is_plain = !layout.errors && !layout.window.has_gaps && layout.window.column[0] == 0;
  if (layout.has_formula_shapes()) {
    draw(FormulaDrawer{common});
  } else if (is_plain && layout.columns == 1) {
    draw(ShapeDrawer<1>{common, 0, truth});
  } else if (is_plain && layout.columns == 2) {
    draw(ShapeDrawer<2>{common, 0, truth});
  } else {
    draw(ShapeDrawer<0>{common, error_pool_.event_count(), truth});
  }
  if (!simulation.redraw_constraints || layout.constraint_count == 0) return;
  double* shifts = store.reserve_constraint_shifts(layout.constraint_count);
  context_.stream.for_each(
      store.group_count(), 100,
      DrawConstraints{context_.groups().layout, truth, simulation.seed, simulation.first_set, shifts});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
