#include "engine/ops/simulate.hpp"

#include <algorithm>
#include <memory>

#include "bellfit/errors.hpp"
#include "model/constraint_shifts.hpp"
#include "model/draw_between_gaps.hpp"
#include "model/formulas/sampler.hpp"
#include "model/mixture.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using math::Purpose;
using math::Random;

struct Truth {
  double parameters[model::kMaxParameters];
  double share_below[model::kMaxComponents];  ///< of the components before this one
  double prepared[model::kMaxComponents][math::kMaxTriangle];

  Truth(const model::Layout& layout, const std::vector<double>& truth)
      : parameters{}, share_below{}, prepared{} {
    std::ranges::copy(truth, parameters);
    double total = 0;
    for (int k = 0; k < layout.component_count; ++k) {
      const model::Component& component = layout.components[k];
      share_below[k] = total;
      total += parameters[component.amplitude()];
      if (parameters[component.amplitude()] == 0) continue;
      model::Shapes::visit(component.shape, [&](auto shape) {
        shape.prepare_draw(layout, layout.bounds, parameters + component.first, nullptr, prepared[k]);
      });
    }
    for (double& share : share_below) share /= total;
  }
};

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

  BELLFIT_INLINE Random random(std::int64_t set, std::int64_t event) const {
    return {seed, Purpose::kEvent, static_cast<std::uint64_t>((first_set + set) * samples + sample),
            static_cast<std::uint64_t>(first_event + event - starts[set])};
  }
  /// Where the event is stored.
  BELLFIT_INLINE std::int64_t row(std::int64_t set, std::int64_t event) const {
    return samples == 1 ? event : group_starts[set * samples + sample] + (event - starts[set]);
  }
};

template <bool HasGaps>
struct DrawEvents {
  /// An item is a run of events, which saves looking up the set of each.
  static constexpr int kRun = kIsGpu ? 4 : 256;
  Groups groups;
  DrawnSets sets;
  Columns<double> events;
  Columns<double> pool;
  std::int64_t pool_size;
  const Truth* truth;

  struct Choice {
    Random random;
    int component;
    std::int64_t row;
  };

  BELLFIT_DEVICE void operator()(std::int64_t run) const {
    const std::int64_t first = run * kRun;
    const int count = static_cast<int>(math::min<std::int64_t>(kRun, sets.starts[sets.count] - first));
    std::int64_t set = owner_of(sets.starts, sets.count, first);
    if constexpr (kIsGpu) {
      for (int i = 0; i < count; ++i) {
        Choice choice;
        choose(first + i, set, choice);
        draw(choice.random, choice.component, choice.row);
      }
    } else {
      draw_by_component(first, count, set);
    }
  }

  /// A CPU cannot predict an event's component. With the events sorted by that, it works on several at once.
  BELLFIT_DEVICE void draw_by_component(std::int64_t first, int count, std::int64_t set) const {
    Choice choices[kRun];
    int members[model::kMaxComponents][kRun];
    int sizes[model::kMaxComponents] = {};
    for (int i = 0; i < count; ++i) choose(first + i, set, choices[i]);
    for (int i = 0; i < count; ++i) members[choices[i].component][sizes[choices[i].component]++] = i;
    for (int k = 0; k < groups.layout->component_count; ++k) {
      for (int member = 0; member < sizes[k]; ++member) {
        Choice& choice = choices[members[k][member]];
        draw(choice.random, k, choice.row);
      }
    }
  }

  /// Moves `set` on to the event's.
  BELLFIT_INLINE void choose(std::int64_t event, std::int64_t& set, Choice& choice) const {
    while (sets.starts[set + 1] <= event) ++set;
    choice = {sets.random(set, event), 0, sets.row(set, event)};
    const int components = groups.layout->component_count;
    const double share = components > 1 ? choice.random.uniform() : 0;
    for (int k = 1; k < components; ++k) choice.component += share >= truth->share_below[k] ? 1 : 0;
  }

  BELLFIT_DEVICE void draw(Random& random, int k, std::int64_t event) const {
    const model::Layout& layout = *groups.layout;
    const double* parameters = truth->parameters + layout.components[k].first;
    double x[kMaxColumns];
    double own[math::kMaxTriangle];
    model::Shapes::visit(layout.components[k].shape, [&](auto shape) {
      double errors[math::kMaxTriangle];
      if (layout.errors) {
        draw_errors(random, event, errors);
        shape.prepare_draw(layout, layout.bounds, parameters, errors, own);
      }
      const double* prepared = layout.errors ? own : truth->prepared[k];
      if constexpr (HasGaps) {
        model::draw_between_gaps(shape, layout, parameters, layout.errors ? errors : nullptr, prepared,
                                 random, x);
      } else {
        shape.draw(layout, layout.bounds, parameters, prepared, random, x);
      }
    });
    for (int c = 0; c < layout.columns; ++c) {  // Rounding may have crossed an end.
      events.values[c][event] = math::clamp(x[c], layout.bounds[c].lo, layout.bounds[c].hi);
    }
  }

  BELLFIT_DEVICE void draw_errors(Random& random, std::int64_t event, double* errors) const {
    const std::int64_t row = random.below(pool_size);
    for (int entry = 0; entry < math::triangle(groups.layout->columns); ++entry) {
      events.covariance[entry][event] = errors[entry] = pool.covariance[entry][row];
    }
  }
};

struct DrawFromFormulas {
  Groups groups;
  DrawnSets sets;
  Columns<double> events;
  Columns<double> pool;

  BELLFIT_DEVICE void operator()(std::int64_t drawn) const {
    const model::Layout& layout = *groups.layout;
    const model::Sampler& sampler = *layout[layout.sampler];
    const std::int64_t set = owner_of(sets.starts, sets.count, drawn);
    const std::int64_t event = sets.row(set, drawn);
    Random random = sets.random(set, drawn);
    const std::int64_t row = sampler.row_count > 1 ? random.below(sampler.row_count) : 0;
    const std::int64_t source = layout[sampler.rows][row];
    double errors[math::kMaxTriangle];
    for (int entry = 0; entry < math::triangle(layout.columns) && layout.errors; ++entry)
      events.covariance[entry][event] = errors[entry] = pool.covariance[entry][source];
    for (int c = 0; c < layout.covariates; ++c) events.covariates[c][event] = pool.covariates[c][source];
    double x[kMaxColumns];
    model::draw_from_formulas(layout, row, errors, random, x);
    for (int c = 0; c < layout.columns; ++c)
      events.values[c][event] = math::clamp(x[c], layout.bounds[c].lo, layout.bounds[c].hi);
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
  const auto draw = [&]<class Draw>(Draw* /*type*/) {
    context_.stream.for_each_long(math::divide_up(starts.back(), Draw::kRun), 50 * Draw::kRun,
                                  Draw{context_.groups(), sets, store.columns(), error_pool_.columns(),
                                       error_pool_.event_count(), truth});
  };
  if (layout.has_formula_shapes()) {
    context_.stream.for_each_long(
        starts.back(), 100,
        DrawFromFormulas{context_.groups(), sets, store.columns(), error_pool_.columns()});
  } else {
    layout.window.has_gaps ? draw(static_cast<DrawEvents<true>*>(nullptr))
                           : draw(static_cast<DrawEvents<false>*>(nullptr));
  }
  if (!simulation.redraw_constraints || layout.constraint_count == 0) return;
  double* shifts = store.reserve_constraint_shifts(layout.constraint_count);
  context_.stream.for_each(
      store.group_count(), 100,
      DrawConstraints{context_.groups().layout, truth, simulation.seed, simulation.first_set, shifts});
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
