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
};

/// Goes forwards through the events, and reads the sets' starts only where one ends.
class EventCursor {
 public:
  BELLFIT_INLINE EventCursor(const DrawnSets& sets, std::int64_t set) : sets_(sets), set_(set) {
    enter_set();
  }
  BELLFIT_INLINE void move_to(std::int64_t event) {
    event_ = event;
    for (; end_ <= event; enter_set()) ++set_;
  }

  // These two name the event's stream of random numbers.
  BELLFIT_INLINE std::uint64_t number() const { return number_; }
  BELLFIT_INLINE std::uint64_t index() const { return event_ + to_index_; }
  BELLFIT_INLINE Random stream() const { return {sets_.seed, Purpose::kEvent, number(), index()}; }
  /// Where the event is stored.
  BELLFIT_INLINE std::int64_t row() const { return event_ + to_row_; }

 private:
  BELLFIT_INLINE void enter_set() {
    const std::int64_t begin = sets_.starts[set_];
    end_ = sets_.starts[set_ + 1];
    number_ = (sets_.first_set + set_) * sets_.samples + sets_.sample;
    to_index_ = sets_.first_event - begin;
    to_row_ = sets_.samples == 1 ? 0 : sets_.group_starts[set_ * sets_.samples + sets_.sample] - begin;
  }

  const DrawnSets& sets_;
  std::int64_t set_;
  std::int64_t event_ = 0;
  std::int64_t end_ = 0;
  std::uint64_t number_ = 0;
  std::int64_t to_index_ = 0;
  std::int64_t to_row_ = 0;
};

#ifdef __CUDACC__

/// An item is a run of events, which saves looking up the set of each.
constexpr int kRun = 16 * math::kWarp;

/// Lists the places in a run that have that choice, and returns their number. A warp calls this.
__device__ int list_members(const std::int8_t* choices, int choice, std::int16_t* members) {
  const unsigned lane = threadIdx.x;
  int size = 0;
  for (int place = lane; place < kRun; place += math::kWarp) {
    const bool is_member = choices[place] == choice;
    const unsigned votes = __ballot_sync(~0U, is_member);
    if (is_member) members[size + __popc(votes & ((1U << lane) - 1))] = static_cast<std::int16_t>(place);
    size += __popc(votes);
  }
  return size;
}

/// The block is one warp. It takes one choice at a time, so that all its threads run the same code. Random
/// numbers come in pairs, and the choice has taken only the first.
template <class AnyDrawer>
BELLFIT_LEAF void draw_run(const AnyDrawer& drawer, const DrawnSets& sets, Range run) {
  __shared__ std::uint64_t spares[kRun];
  __shared__ std::int16_t members[kRun];
  __shared__ std::int8_t choices[kRun];
  const math::ProblemThreads warp(static_cast<int>(threadIdx.x), math::kWarp);
  const std::int64_t first_set = owner_of(sets.starts, sets.count, run.first);
  EventCursor chooser(sets, first_set);
  warp.each(kRun, [&](int place) {
    choices[place] = model::kNone;
    if (place >= run.count) return;
    chooser.move_to(run.first + place);
    Random random = chooser.stream();
    choices[place] = static_cast<std::int8_t>(drawer.choose(random));
    spares[place] = random.spare();
  });
  for (int choice = 0; choice < drawer.choices(); ++choice) {
    const int size = list_members(choices, choice, members);
    drawer.with_choice(choice, [&](const auto& draw) {
      EventCursor cursor(sets, first_set);
      warp.each(size, [&](int member) {
        cursor.move_to(run.first + members[member]);
        Random random = cursor.stream();
        if (drawer.chooses()) random.skip_to(spares[members[member]]);
        draw(random, cursor.row());
      });
    });
  }
}

#else

constexpr int kRun = math::RandomRun::kLength;

/// A CPU cannot predict an event's component. With the events sorted by that, it works on several at once.
template <class AnyDrawer>
BELLFIT_LEAF void draw_run(const AnyDrawer& drawer, const DrawnSets& sets, Range run) {
  const auto count = static_cast<int>(run.count);
  math::RandomRun streams(sets.seed, Purpose::kEvent);
  std::int64_t rows[kRun];
  EventCursor cursor(sets, owner_of(sets.starts, sets.count, run.first));
  for (int i = 0; i < count; ++i) {
    cursor.move_to(run.first + i);
    streams.name(i, cursor.number(), cursor.index());
    rows[i] = cursor.row();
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
        if (drawer.chooses()) random.uniform();
        draw(random, rows[i]);
      }
    });
  }
}

#endif

template <class AnyDrawer>
struct DrawEvents {
  [[maybe_unused]] static constexpr bool kWaitsForMemory = true;
  AnyDrawer drawer;
  DrawnSets sets;

  BELLFIT_DEVICE void operator()(std::int64_t run) const {
    const std::int64_t first = run * kRun;
    draw_run(drawer, sets, {first, math::min<std::int64_t>(kRun, sets.starts[sets.count] - first)});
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
    context_.stream.for_each_long(math::divide_up(starts.back(), kRun), 20 * kRun,
                                  DrawEvents<AnyDrawer>{drawer, sets}, {.by_warps = true});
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
