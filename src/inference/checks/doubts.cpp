#include "inference/checks/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/checks/excess.hpp"
#include "math/normal.hpp"
#include "model/convolution.hpp"
#include "model/formulas/host_formulas.hpp"
#include "model/templates.hpp"

namespace bellfit::inference {
namespace {

using model::Role;

/// A number to the first digit of another, and one more.
std::string to_digits_of(double value, double size) {
  const int decimals = size > 0 ? 1 - static_cast<int>(std::floor(std::log10(size))) : 6;
  return decimals >= 0 && decimals <= 9 ? fmt::format("{:.{}f}", value, decimals)
                                        : fmt::format("{:.6g}", value);
}

}  // namespace

bool Doubts::needs_groups(const model::Layout& layout) {
  return layout.component_count > 1 || layout.traits[0].has_template ||
         (layout.weighting == Weighting::kWeights && layout.constraint_count > 0);
}

void Doubts::check_fit(const model::Model& model, std::span<const double> values,
                       const engine::GroupInfo& group) {
  constexpr double kFarFromOne = 2;
  const model::Layout& layout = *model.layout;
  if (layout.weighting == Weighting::kWeights && layout.constraint_count > 0 &&
      std::max(group.event_weight, 1 / group.event_weight) > kFarFromOne) {
    raise(kConstraintScale, [&] {
      return fmt::format(
          "an event weighs about {:.3g}, so against --constrain the data count that many times what they "
          "should. Divide the weights by it, with --define",
          group.event_weight);
    });
  }
  check_templates(model, values, group);
  if (layout.component_count == 1) return;
  check_widths(model, values, group);
  check_places(model, values);
  if (!model::has_closed_window(layout)) check_open_ends(model, values, group);
}

void Doubts::check_templates(const model::Model& model, std::span<const double> values,
                             const engine::GroupInfo& group) {
  constexpr double kLeastRatio = 10;
  const model::Layout& layout = *model.layout;
  for (int k = 0; k < layout.component_count; ++k) {
    const double fitted =
        values[layout.components[k].amplitude()] * (layout.extended ? 1 : group.weight) / group.event_weight;
    for (const model::Factor& factor : model.forms[k].factors) {
      if (factor.curves == nullptr) continue;
      const auto number =
          static_cast<std::size_t>(values[model::first_template_fact(factor) + model::kCurveNumber]);
      const double own = factor.curves->curves[number].events;
      if (!(own < kLeastRatio * fitted)) continue;
      return raise(kSmallTemplate, [&] {
        return fmt::format(
            "the template {} has {:.6g} events, and {:.0f} are fitted to it. Its own statistical error is "
            "not modelled, so the errors are too small unless it has ten times as many or its counts are "
            "scaled",
            factor.shape->histogram->name, own, fitted);
      });
    }
  }
}

void Doubts::check_widths(const model::Model& model, std::span<const double> values,
                          const engine::GroupInfo& group) {
  constexpr double kNarrower = 100;
  if (model.layout->errors) return;  // They keep a component from sitting on a few values.
  for (int p = 0; p < model.layout->component_parameter_count; ++p) {
    const model::Parameter& parameter = model.layout->parameters[p];
    if (parameter.role != Role::kWidth || parameter.is_fixed() || model.layout->may_be_zero(p) ||
        model.layout->traits[parameter.component].is_per_event ||
        !(kNarrower * values[p] <= group.spread[parameter.column]))
      continue;
    return raise(kNarrow, [&] {
      return fmt::format(
          "'{}' is over 100 times narrower than the data. If it only sits on a few close values, give its "
          "sigma a lower --limit",
          model.component_labels[parameter.component]);
    });
  }
}

void Doubts::add_runaway(const model::Model& model, int parameter) {
  raise(kHigherRunaway, [&] {
    return fmt::format(
        "another start reached a higher log L, but is no maximum, since {} ran away. Give that a --limit or "
        "a --fix, and see whether the fit changes",
        model.parameter_names[parameter]);
  });
}

/// A wrong unit in a --fix or a --tie puts a peak there, and its yield then looks like a tight limit.
void Doubts::check_places(const model::Model& model, std::span<const double> values) {
  constexpr double kFarOutside = 10;  // widths
  const model::Layout& layout = *model.layout;
  for (int p = 0; p < layout.component_parameter_count; ++p) {
    const model::Parameter& parameter = layout.parameters[p];
    if (parameter.role != Role::kLocation || parameter.partner == model::kNone) continue;
    const auto [lo, hi] = layout.bounds[parameter.column];
    if (!(std::max(lo - values[p], values[p] - hi) > kFarOutside * values[parameter.partner])) continue;
    return raise(kPeakOutside, [&] {
      return fmt::format(
          "{} is {:.6g}, far outside the window, so '{}' counts only the events of its far tail. Check the "
          "units in its --fix or --tie",
          model.parameter_names[p], values[p], model.component_labels[parameter.component]);
    });
  }
}

/// Labels of peaks that lie on top of each other are most likely about their widths.
void Doubts::check_labels(const model::Model& model, std::span<const double> values) {
  const model::Layout& layout = *model.layout;
  for (int b = 1; b < layout.component_count; ++b) {
    const int kind = layout.identities[b].kind;
    for (int a = 0; a < b && kind != model::kNone && layout.identities[b].labelled; ++a) {
      bool are_apart = false;
      bool differ = false;
      for (int c = 0; c < layout.columns && layout.identities[a].kind == kind; ++c) {
        const int p = layout.traits[a].locations[c];
        const int q = layout.traits[b].locations[c];
        if (p == model::kNone || layout.parameters[p].partner == model::kNone) continue;
        const double narrower = values[layout.parameters[p].partner];
        const double wider = values[layout.parameters[q].partner];
        are_apart |= std::abs(values[p] - values[q]) > narrower + wider;
        differ |= narrower != wider;
      }
      if (!are_apart || !differ) continue;
      return raise(kLabelsByWidth, [&] {
        return fmt::format(
            "no option tells '{0}' from '{1}', so '{0}' is just the narrower, wherever it lies. Say which is "
            "which with --limit or --start on a mean",
            model.component_labels[a], model.component_labels[b]);
      });
    }
  }
}

/// A peak expects about one event beyond the outermost. Many more mean that the data were cut there.
void Doubts::check_open_ends(const model::Model& model, std::span<const double> values,
                             const engine::GroupInfo& group) {
  constexpr double kMostBeyond = 8;
  const model::Layout& layout = *model.layout;
  for (int p = 0; p < layout.component_parameter_count; ++p) {
    const model::Parameter& parameter = layout.parameters[p];
    if (parameter.role != Role::kLocation || parameter.partner == model::kNone) continue;
    const int c = parameter.column;
    bool ends_at_events = false;
    for (int k = 0; k < layout.component_count; ++k) ends_at_events |= layout.ends_at_events(k, c);
    if (!ends_at_events) continue;
    const double amplitude = values[layout.components[parameter.component].amplitude()];
    const double events = amplitude * (layout.extended ? 1 : group.weight) /
                          (layout.weighting == Weighting::kWeights ? group.event_weight : 1);
    const auto beyond = [&](double bound, double distance) {
      return std::isinf(bound) ? events * math::upper_tail(distance / values[parameter.partner]) : 0;
    };
    const double most = std::max(beyond(layout.bounds[c].lo, values[p] - group.extent[c].lo),
                                 beyond(layout.bounds[c].hi, group.extent[c].hi - values[p]));
    if (!(most > kMostBeyond)) continue;
    return raise(kUncutPeak, [&] {
      return fmt::format(
          "'{}' expects {:.0f} events beyond the outermost in {}, where the background ends but a peak is "
          "not "
          "cut. If the data were cut there, say so with --window {}=LO:HI",
          model.component_labels[parameter.component], most, model.columns[c], model.columns[c]);
    });
  }
}

void Doubts::check_lattice(const model::Model& model, std::span<const double> values,
                           std::span<const std::vector<double>> lattice) {
  constexpr double kLeastPointsInWidth = 3;
  for (int p = 0; p < model.layout->component_parameter_count; ++p) {
    const model::Parameter& parameter = model.layout->parameters[p];
    const std::vector<double>& points = lattice[parameter.column];
    if (parameter.role != Role::kWidth || parameter.partner == model::kNone || points.size() < 2) continue;
    const auto above = std::upper_bound(points.begin() + 1, points.end() - 1, values[parameter.partner]);
    const double spacing = above[0] - above[-1];
    if (!(kLeastPointsInWidth * spacing > values[p])) continue;
    return raise(kCoarseLattice, [&] {
      return fmt::format(
          "--counts takes each bin as a point at its centre, and bins of {:.3g} add {:.3g} to the square of "
          "{}, "
          "which is {:.3g}. Add --bin-width or --edges to integrate over them",
          spacing, spacing * spacing / 12, model.parameter_names[p], values[p] * values[p]);
    });
  }
}

/// Rounded values on a window's end stand for events on both sides of it, so half of them do not belong. That
/// shifts a slope by about half its error once they number half the root of all.
void Doubts::check_window_ends(const model::Model& model, const GroupView& events, double rows_per_event) {
  constexpr double kLeastEvents = 10;
  const bool has_counts = model.layout->weighting == Weighting::kCounts;
  for (int c = 0; c < model.layout->columns; ++c) {
    for (const double end : {model.layout->bounds[c].lo, model.layout->bounds[c].hi}) {
      double all = 0;
      double on_end = 0;
      for (std::size_t event = 0; event < events.size() && std::isfinite(end); ++event) {
        const double count = has_counts ? events.weight(event) : 1;
        all += count;
        on_end += events.values[c][event] == end ? count : 0;
      }
      if (on_end < kLeastEvents || 2 * on_end * rows_per_event < std::sqrt(all * rows_per_event)) continue;
      return raise(kValuesOnEnd, [&] {
        return fmt::format(
            "{:.2g}% of the events lie exactly on the window's end at {} = {}, which biases the fit. If the "
            "values are rounded, put the ends of --window halfway between two of them",
            100 * on_end / all, model.columns[c], end);
      });
    }
  }
}

void Doubts::check_formulas(const model::Model& model, std::span<const double> values,
                            const engine::GroupInfo& group, const GroupView& events) {
  const model::Layout& layout = *model.layout;
  if (events.size() == 0) return;
  std::vector<double> covariates;
  for (const std::span<const double> column : events.covariates) covariates.push_back(column.front());
  std::vector<Interval> extent(layout.bounds, layout.bounds + layout.columns);
  for (int c = 0; c < layout.columns; ++c)
    extent[c] = {std::isfinite(extent[c].lo) ? extent[c].lo : group.extent[c].lo,
                 std::isfinite(extent[c].hi) ? extent[c].hi : group.extent[c].hi};
  const model::Circumstances circumstances{values, extent, {}, covariates};
  if (const int negative = model::negative_component(layout, circumstances); negative != model::kNone) {
    raise(kNegativePart, [&] {
      return fmt::format(
          "'{}' is negative in a part of the window, where others make up for it. Its yields and memberships "
          "mean little, and no toys can be drawn; bernstein(N) cannot be negative",
          model.component_labels[negative]);
    });
  }
  const std::vector<int> movers = model::parameters_at_steps(layout, circumstances);
  if (movers.empty()) return;
  raise(kFreeStep, [&] {
    return fmt::format(
        "the density jumps at a place that '{}' moves, so log L {}. Use scan --profile for it, or smooth the "
        "step with erf",
        model.parameter_names[movers.front()],
        layout.is_binned() ? "may have a maximum in every bin, and a higher one elsewhere"
                           : "jumps at every event and its error means little");
  });
}

void Doubts::check_residuals(const model::Model& model, std::span<const double> values,
                             const GroupView& events, double rows_per_event) {
  check_window_ends(model, events, rows_per_event);
  if (model.layout->covariates > 0) return;  // Their classes are too coarse to tell an excess.
  const std::optional<Excess> excess = find_excess(*model.layout, events, values, rows_per_event);
  if (!excess) return;
  raise(kExcess, [&] {
    std::string place;
    for (int c = 0; c < model.layout->columns; ++c) {
      const auto [lo, hi] = excess->box[c];
      place += fmt::format("{}{} = {} (from {} to {})", c > 0 ? " and " : "", model.columns[c],
                           to_digits_of(excess->centre[c], hi - lo), to_digits_of(lo, hi - lo),
                           to_digits_of(hi, hi - lo));
    }
    return fmt::format(
        "the fit leaves an excess of {:.1f} sigma near {}: {:.6g} events where it expects {:.3g}. The model "
        "may "
        "lack a component or have the wrong shape; see --plot",
        excess->significance, place, excess->seen, excess->expected);
  });
}

/// Each location takes one degree of freedom from the sum of squares (Neyman and Scott), however many samples
/// there are.
void Doubts::check_shared_width(const model::Model& model, int width, double relative_error, double events,
                                double samples) {
  const double factor = std::sqrt(events / (events - samples));
  if (!(factor - 1 > relative_error)) return;
  raise(kSharedWidth, [&] {
    return fmt::format(
        "{} is too small by {:.2g} times its error, since each sample has its own {}. That is the bias of "
        "maximum "
        "likelihood for {:.3g} events a sample; multiplying by about {:.4g} undoes it",
        model.parameter_names[width], (factor - 1) / relative_error,
        model.parameter_names[model.layout->parameters[width].partner], events / samples, factor);
  });
}

void Doubts::add(const Doubts& later) {
  for (int kind = 0; kind < kKinds; ++kind) {
    if (entries_[kind].fits == 0) entries_[kind].text = later.entries_[kind].text;
    entries_[kind].fits += later.entries_[kind].fits;
  }
}

void Doubts::report(const Observer& observer, std::int64_t count, std::string_view checked) const {
  for (const Entry& entry : entries_) {
    if (entry.fits == 0) continue;
    observer.note(count == 1 || &entry >= &entries_[kFreeStep]
                      ? entry.text
                      : fmt::format("in {} of the {}, {}{}", entry.fits, checked,
                                    entry.fits > 1 ? "as in the first of them, " : "", entry.text));
  }
}

}  // namespace bellfit::inference
