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

template <bool HasGaps>
struct DrawEvents {
  /// An item is a run of events, which saves looking up the set of each.
  static constexpr int kRun = kIsGpu ? 4 : 256;
  Groups groups;
  std::int64_t group_count;
  Columns<double> events;
  Columns<double> pool;
  std::int64_t pool_size;
  const Truth* truth;
  std::uint64_t seed;
  std::int64_t first_set;
  std::int64_t first_event;

  struct Choice {
    Random random;
    int component;
  };

  /// Each event's component is chosen one turn early. The CPU cannot predict it, and would otherwise wait for
  /// the generator before it could go on.
  BELLFIT_DEVICE void operator()(std::int64_t run) const {
    std::int64_t group = owner_of(groups.starts, group_count, run * kRun);
    const std::int64_t end = math::min((run + 1) * kRun, groups.starts[group_count]);
    Choice next = choose(run * kRun, group);
    for (std::int64_t event = run * kRun; event < end; ++event) {
      Choice choice = next;
      if (event + 1 < end) next = choose(event + 1, group);
      draw(choice.random, choice.component, event);
    }
  }

  /// Moves `group` on to the event's.
  BELLFIT_INLINE Choice choose(std::int64_t event, std::int64_t& group) const {
    while (groups.starts[group + 1] <= event) ++group;
    Choice choice{{seed, Purpose::kEvent, static_cast<std::uint64_t>(first_set + group),
                   static_cast<std::uint64_t>(first_event + event - groups.starts[group])},
                  0};
    const int components = groups.layout->component_count;
    const double share = components > 1 ? choice.random.uniform() : 0;
    for (int k = 1; k < components; ++k) choice.component += share >= truth->share_below[k] ? 1 : 0;
    return choice;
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
  std::int64_t group_count;
  Columns<double> events;
  Columns<double> pool;
  std::uint64_t seed;
  std::int64_t first_set;
  std::int64_t first_event;

  BELLFIT_DEVICE void operator()(std::int64_t event) const {
    const model::Layout& layout = *groups.layout;
    const model::Sampler& sampler = *layout[layout.sampler];
    const std::int64_t group = owner_of(groups.starts, group_count, event);
    Random random(seed, Purpose::kEvent, first_set + group, first_event + event - groups.starts[group]);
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

void Simulator::simulate(const Simulation& simulation) {
  const model::Layout& layout = context_.layout();
  if (layout.errors && error_pool_.event_count() == 0)
    throw InputError("there are no errors to draw from: --errors-from has no usable row");
  EventStore& store = context_.events;
  store.allocate({layout.columns, layout.errors, layout.errors && error_pool_.form().correlations, false,
                  layout.covariates},
                 simulation.set_starts);
  const auto host_truth = std::make_unique<Truth>(layout, simulation.truth);
  const Truth* truth = upload(context_.stream, truth_, host_truth.get(), 1);
  const auto draw = [&]<class Draw>(Draw* /*type*/) {
    context_.stream.for_each_long(math::divide_up(store.event_count(), Draw::kRun), 50 * Draw::kRun,
                                  Draw{context_.groups(), store.group_count(), store.columns(),
                                       error_pool_.columns(), error_pool_.event_count(), truth,
                                       simulation.seed, simulation.first_set, simulation.first_event});
  };
  if (layout.has_formula_shapes()) {
    context_.stream.for_each_long(
        store.event_count(), 100,
        DrawFromFormulas{context_.groups(), store.group_count(), store.columns(), error_pool_.columns(),
                         simulation.seed, simulation.first_set, simulation.first_event});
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
