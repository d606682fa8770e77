#include "inference/search/signal.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

#include "bellfit/errors.hpp"
#include "inference/scan/grid.hpp"
#include "model/keyed_names.hpp"
#include "model/parameter_map.hpp"
#include "options/parse_options.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

using model::kNone;
using model::Role;

void check_searchable(const Session& session) {
  const model::Model& model = session.model();
  const model::Layout& layout = *model.layout;
  if (!layout.extended) throw InputError("a search sets limits on numbers of events; add --extended");
  if (model.count) throw InputError("a search takes one model; give --model one count, not a range");
  if (layout.weighting == Weighting::kWeights)
    throw InputError(
        "a search cannot use --weights, as a weighted log L has no absolute scale. Use --counts if the "
        "weights are numbers of events");
  if (layout.optional_columns != 0)
    throw InputError("a search cannot draw the rows that lack an --optional column; leave that option out");
  if (layout.weighting == Weighting::kCounts && !layout.is_binned() &&
      (layout.errors || layout.covariates > 0))
    throw InputError(
        "a search draws errors and covariates from the rows, so it needs a row for each event; leave out "
        "--counts");
  if (const auto label = layout.is_binned() ? std::nullopt : open_ended_component(model))
    throw InputError(
        fmt::format("'{}' has no range, but a search must know where events could have been; give each "
                    "column a --window NAME=LO:HI",
                    *label));
}

/// The keys whose samples have a copy of the parameter that is their own to fit.
std::vector<int> keys_that_free(const model::JointModel& joint, int p) {
  std::vector<int> keys;
  for (int key = 0; key < joint.keys.size(); ++key) {
    const int kind = joint.kind_of_key[key];
    const int common = joint.kinds[kind].kinships[p].common;
    if (joint.kinds[kind].rules[p].is_free() && (common == kNone || joint.host_of(common) == kind))
      keys.push_back(key);
  }
  return keys;
}

/// The name of the strength, with a sample's key if it is that sample's own.
std::string strength_name(const Session& session, const std::string& wanted) {
  const std::string context = "--signal " + wanted;
  const model::Model& model = session.model();
  const model::Layout& layout = *model.layout;
  const auto keyed = session.samples() != nullptr ? model::split_keyed(wanted) : std::nullopt;
  std::vector<std::string> choices = model.labels;
  std::vector<int> parameters(layout.terms, layout.terms + layout.term_count);
  for (const int p : model.shown()) {
    if (p < layout.component_parameter_count ? std::ranges::count(parameters, p) == 0
                                             : layout.parameters[p].role != Role::kPlain)
      continue;
    choices.push_back(model.parameter_names[p]);
    parameters.push_back(p);
  }
  const int p =
      parameters[text::find_name(keyed ? keyed->name : wanted, choices, "component or --parameter", context)];
  const std::string& name = model.parameter_names[p];
  if (keyed) return model::keyed(name, keyed->key);
  const auto joint =
      session.samples() != nullptr && !model.kinships[p].is_repeated ? session.joint_model() : nullptr;
  const std::vector<int> keys = joint ? keys_that_free(*joint, p) : std::vector<int>();
  if (keys.size() == 1) return model::keyed(name, joint->keys[keys.front()]);
  if (keys.size() > 1)
    throw InputError(
        fmt::format("{0}: each sample has its own {1}. Name one, as in --signal '{2}', or --share {1}, or "
                    "tie the yields to a --parameter and name that",
                    context, name, model::keyed(wanted, joint->keys[keys.front()])));
  if (model.rules[p].fixed)
    throw InputError(fmt::format("{}: {} is fixed; leave out that --fix", context, name));
  if (joint || model.rules[p].formula)
    throw InputError(
        fmt::format("{}: --tie gives {}; name the --parameter that scales it instead", context, name));
  return name;
}

/// A variable of a joint model: a common one's place with kNone as its kind, or else a kind's leader.
using Unknown = std::pair<int, int>;

Unknown unknown_of(const model::JointModel& joint, int kind, int leader) {
  const int common = is_joint(joint) ? joint.kinds[kind].kinships[leader].common : kNone;
  return common != kNone ? Unknown{kNone, common} : Unknown{kind, leader};
}

void add_causes(const model::JointModel& joint, int kind, int p, std::set<Unknown>& causes) {
  const model::Model& model = joint.kinds[kind];
  const model::Rule& rule = model.rules[p];
  if (rule.is_free()) causes.insert(unknown_of(joint, kind, rule.leader));
  if (!rule.formula) return;
  for (const int input : model.parameters_in({&*rule.formula, 1})) add_causes(joint, kind, input, causes);
}

std::set<int> kinds_in_use(const model::JointModel& joint) {
  return {joint.kind_of_key.begin(), joint.kind_of_key.end()};
}

/// The variables on which the parts of a model depend.
struct Dependence {
  std::set<Unknown> of_background;
  std::set<Unknown> of_constraints;
  std::set<Unknown> of_shapes;  ///< the signal's
  std::set<Unknown> of_yields;  ///< likewise
  bool has_background = false;

  /// Returns a bit for each component that the strength scales.
  unsigned add_kind(const model::JointModel& joint, int kind, Unknown strength) {
    const model::Layout& layout = *joint.kinds[kind].layout;
    unsigned signal = 0;
    for (int k = 0; k < layout.component_count; ++k) {
      const model::Component& component = layout.components[k];
      if (layout.parameters[layout.terms[layout.term_of(k)]].is_zero()) continue;
      std::set<Unknown> of_yield;
      add_causes(joint, kind, component.amplitude(), of_yield);
      const bool is_signal = of_yield.contains(strength);
      signal |= is_signal ? 1U << k : 0;
      has_background |= !is_signal;
      (is_signal ? of_yields : of_background).merge(of_yield);
      for (int p = component.first; p < component.amplitude(); ++p)
        add_causes(joint, kind, p, is_signal ? of_shapes : of_background);
    }
    for (const model::Constraint& constraint : std::span(layout.constraints, layout.constraint_count))
      add_causes(joint, kind, constraint.parameter, of_constraints);
    return signal;
  }
  bool counts_without_signal(Unknown unknown) const {
    return of_background.contains(unknown) || of_constraints.contains(unknown);
  }
};

[[noreturn]] void refuse_undetermined(const model::JointModel& joint, Unknown unknown) {
  const auto [kind, place] = unknown;
  const int p = kind == kNone ? joint.general().common[place] : place;
  const std::string& name = joint.general().parameter_names[p];
  if (joint.general().layout->parameters[p].role == Role::kLocation)
    throw InputError(
        fmt::format("the signal's position {0} is free, but a local significance and a limit are those of "
                    "one position. Give "
                    "--grid {0}=LO:HI:COUNT, or --fix it",
                    name));
  throw InputError(fmt::format(
      "only the signal determines {0}, which has no value where there is none. Hold it with --fix, --tie or "
      "--constrain, or give --grid {0}=LO:HI:COUNT",
      name));
}

/// Any set of a kind's parameters at which its ties can be tried.
std::vector<double> any_set(const model::Model& kind) {
  const model::Layout& layout = *kind.layout;
  std::vector<double> set(layout.parameter_count);
  for (int p = 0; p < layout.parameter_count; ++p) {
    set[p] = layout.parameters[p].is_fixed()                 ? layout.fixed_value(0, p)
             : layout.parameters[p].role == Role::kAmplitude ? 1
                                                             : stand_in_for(kind, kind.rules[p].leader);
  }
  return set;
}

/// Where the bins of any group reach, or else the window.
Interval searched_range(const Session& session, int column) {
  const model::Layout& layout = *session.model().layout;
  if (!layout.is_binned() || std::isfinite(layout.bounds[column].hi - layout.bounds[column].lo))
    return layout.bounds[column];
  Interval range{math::kInfinity, -math::kInfinity};
  for (std::int64_t group = 0; group < session.group_count(); ++group) {
    const GroupView bins = session.events_of(group);
    for (std::size_t row = 0; row < bins.size(); ++row)
      range = {std::min(range.lo, bins.side(row, column).lo), std::max(range.hi, bins.side(row, column).hi)};
  }
  return range.lo < range.hi ? range : Interval{};
}

bool holds(Interval range, double value) { return value >= range.lo && value <= range.hi; }

void check_in_range(const model::Model& kind, int p, double value) {
  const Interval range = kind.rules[p].range;
  const Role role = kind.layout->parameters[p].role;
  const bool must_be_positive =
      role == Role::kScale || (role == Role::kWidth && !kind.layout->may_be_zero(p));
  if (holds(range, value) && (value > 0 || !must_be_positive)) return;
  throw InputError(
      fmt::format("--grid {}: the value {} is not inside {}:{}; change the grid, or the parameter's --limit",
                  kind.parameter_names[p], value, range.lo, range.hi));
}

/// `sets` are those with a strength of 0, 1 and 2.
void check_proportion(const model::Model& kind, int amplitude, const std::array<std::vector<double>, 3>& sets,
                      std::string_view strength) {
  constexpr double kRounding = 1e-9;
  const double unit = sets[1][amplitude];
  if (!(std::abs(sets[0][amplitude]) + std::abs(sets[2][amplitude] - 2 * unit) > kRounding * std::abs(unit)))
    return;
  const model::Layout& layout = *kind.layout;
  throw InputError(fmt::format(
      "--signal {0}: {1} is not proportional to it. Make the part that is a component of its own, with a tie "
      "such as {0}*25",
      strength, kind.parameter_names[layout.terms[layout.term_of(layout.parameters[amplitude].component)]]));
}

void check_position(const Session& session, const model::Model& kind, int component,
                    std::span<const double> set) {
  for (int c = 0; c < kind.layout->columns; ++c) {
    const int p = kind.layout->traits[component].locations[c];
    if (p == kNone || kind.layout->parameters[p].is_fixed()) continue;
    const Interval range = searched_range(session, c);
    if (!(set[p] < range.lo || set[p] > range.hi)) continue;
    throw InputError(fmt::format(
        "--grid puts {} at {:g}, outside the window {}={}:{}; shorten the grid, or widen --window",
        kind.parameter_names[p], set[p], kind.columns[c], range.lo, range.hi));
  }
}

}  // namespace

Signal::Signal(const Session& session, const SearchOptions& options) : spec_(session.spec()) {
  check_searchable(session);
  if (options.signal.empty()) throw InputError("a search needs --signal LABEL");
  const std::string strength = strength_name(session, options.signal);
  add_axes(session, options);
  if (text::try_find_name(strength, names_))
    throw InputError(fmt::format(
        "--grid {}: the search finds the limits on that itself; give the grid the signal's position",
        strength));
  names_.push_back(strength);
  const auto keyed = session.samples() != nullptr ? model::split_keyed(strength) : std::nullopt;
  column_name_ = keyed ? keyed->name : strength;
  spec_.leniency.takes_few_events = true;
  const model::JointModel model = remake_model(session, spec_, session.observables(), names_);
  check_dependence(model);
  check_grid(session, model);
  open_yields(model);
}

void Signal::add_axes(const Session& session, const SearchOptions& options) {
  ScanOptions scan;
  scan.axes = options::parse_axes(options);
  if (scan.axes.empty()) return;
  for (const GridAxis& axis : scan.axes) names_.push_back(axis.name);
  const auto joint = session.samples() != nullptr ? session.joint_model({}, names_) : nullptr;
  for (std::size_t i = 0; i < scan.axes.size() && joint; ++i)
    scan.axes[i].name = joint->general().parameter_names[joint->general().common[joint->scanned[i]]];
  const Grid grid = make_grid(scan, joint ? joint->general() : session.model());
  for (std::size_t i = 0; i < grid.axes.size(); ++i) {
    axes_.push_back(grid.axes[i].source);
    names_[i] = grid.axes[i].name;
  }
  points_ = grid.points;
}

void Signal::check_dependence(const model::JointModel& model) {
  const int general = static_cast<int>(model.kinds.size()) - 1;
  const auto named = [&](int place) {
    return unknown_of(model, general, named_parameter(model, general, place));
  };
  Dependence dependence;
  components_.resize(model.kinds.size());
  for (const int kind : kinds_in_use(model))
    components_[kind] = dependence.add_kind(model, kind, named(strength()));
  const std::string context = "--signal " + names_.back();
  if (dependence.of_yields.empty())
    throw InputError(
        fmt::format("{}: no yield depends on it; add one that does, as in --tie 'sig.yield={}*25'", context,
                    names_.back()));
  if (!dependence.has_background)
    throw InputError(context +
                     ": the model has no background for the signal to stand out from; add one, as in --model "
                     "sig:gauss+bkg:exp");
  if (dependence.counts_without_signal(named(strength())) || dependence.of_shapes.contains(named(strength())))
    throw InputError(context +
                     ": it must scale the signal's yields and nothing else; take it out of any --constrain, "
                     "and of the ties that give shapes");
  dependence.of_shapes.merge(dependence.of_yields);
  for (int place = 0; place <= strength(); ++place) {
    dependence.of_shapes.erase(named(place));
    if (!dependence.counts_without_signal(named(place))) continue;
    throw InputError(fmt::format(
        "--grid {}: the background or a --constrain depends on it too, but all points of a search share one "
        "fit "
        "without the signal. Give the signal a parameter of its own, or use 'bellfit scan --profile'",
        names_[place]));
  }
  std::erase_if(dependence.of_shapes,
                [&](Unknown unknown) { return dependence.counts_without_signal(unknown); });
  if (!dependence.of_shapes.empty()) refuse_undetermined(model, *dependence.of_shapes.begin());
}

/// It looks at the grid's corners, where a position that follows the axes is furthest out.
void Signal::check_grid(const Session& session, const model::JointModel& model) const {
  for (const int kind : kinds_in_use(model)) {
    const model::Model& own = model.kinds[kind];
    if (!holds(own.rules[named_parameter(model, kind, strength())].range, 0))
      throw InputError(
          fmt::format("--signal {}: a search compares with a value of 0; change its --limit", names_.back()));
    for (unsigned corner = 0; corner < 1U << std::min(strength(), kMaxColumns); ++corner) {
      std::vector<double> set = any_set(own);
      const auto put = [&](int named, double value) {
        set_variable(own, named_parameter(model, kind, named), value,
                     [&](int p) -> double& { return set[p]; });
        model::HostMap(*own.layout).apply(math::Vector(set.data()));
        return set;
      };
      for (int axis = 0; axis < strength(); ++axis) {
        const bool is_last = (corner >> axis % kMaxColumns & 1U) != 0 && axes_[axis].axis_count > 1;
        const double value = is_last ? axes_[axis].axis.hi : axes_[axis].axis.lo;
        check_in_range(own, named_parameter(model, kind, axis), value);
        put(axis, value);
      }
      const std::array scaled{put(strength(), 0), put(strength(), 1), put(strength(), 2)};
      for (int k = 0; k < own.layout->component_count; ++k) {
        if (!has(kind, k)) continue;
        check_proportion(own, own.layout->components[k].amplitude(), scaled, names_.back());
        if (strength() > 0) check_position(session, own, k, set);
      }
    }
  }
}

/// A tied yield's bound of 0 would keep the strength from being negative, too.
void Signal::open_yields(const model::JointModel& model) {
  std::set<std::string> names;
  for (const int kind : kinds_in_use(model)) {
    const model::Layout& layout = *model.kinds[kind].layout;
    for (int k = 0; k < layout.component_count; ++k) {
      if (has(kind, k)) names.insert(model.kinds[kind].parameter_names[layout.terms[layout.term_of(k)]]);
    }
  }
  for (const std::string& name : names) spec_.settings.limit.push_back({name, {}});
}

model::Spec Signal::on_grid(model::Spec spec, std::int64_t point) const {
  for (int axis = 0; axis < strength(); ++axis)
    spec.settings.fix.push_back({names_[axis], on_axis(axis, point)});
  return spec;
}

model::Spec Signal::spec_without() const {
  model::Spec spec = on_grid(spec_, 0);
  spec.leniency = {};
  spec.settings.fix.push_back({names_.back(), 0.0});
  return spec;
}

}  // namespace bellfit::inference
