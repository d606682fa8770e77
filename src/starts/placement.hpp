#pragma once

// From guesses of where the components are to a problem's trial. This is all that a shape is asked.

#include "model/start.hpp"
#include "optimise/problem.hpp"
#include "starts/survey.hpp"

namespace bellfit::starts {

class Placement {
 public:
  BELLFIT_HD explicit Placement(const optimise::Problem& problem)
      : problem_(problem), layout_(problem.frame.layout) {}

  BELLFIT_OUTLINED void put(int k, const model::Guess& guess, double share) const {
    // The search sees a template only coarsely, and may leave out the only one that reaches some events.
    constexpr double kLeastShareOfTemplate = 0.05;
    const Component& component = layout_.components[k];
    if (layout_.traits[k].has_template && share >= 0) share = math::max(share, kLeastShareOfTemplate);
    problem_.frame.threads.once([&] {
      model::start_component(problem_.frame, k, guess, problem_.trial() + component.first);
      problem_.trial()[component.amplitude()] =
          share * (layout_.extended ? problem_.frame.events.weight() : 1);
    });
  }

  /// After all are put.
  /// Tied parameters start at their mean, and all start inside their limits, since a bound can be a trap.
  BELLFIT_OUTLINED void finish() const {
    constexpr double kMargin = 0.05;  // of the range
    const model::Frame& frame = problem_.frame;
    frame.threads.each(layout_.component_parameter_count, layout_.parameter_count,
                       [&](int p) { problem_.trial()[p] = placed_value(p); });
    frame.threads.each(layout_.parameter_count, [&](int p) {
      if (layout_.parameters[p].is_fixed()) problem_.trial()[p] = layout_.fixed_value(frame.group, p);
    });
    problem_.each_variable([&](int j) {
      double value = 0;
      each_copy(layout_, j, [&](int p) { value += problem_.trial()[p] / layout_.variables[j].copies; });
      const auto [lo, hi] = layout_.limits[j];
      if (problem_.parameter_of(j).role == Role::kFactor && (value > 0 ? hi <= 0 : lo >= 0)) value = -value;
      const double margin = std::isfinite(hi - lo) ? kMargin * (hi - lo) : 0;
      if (value <= lo) value = lo + margin;
      if (value >= hi) value = hi - margin;
      const double start = frame.value_of(layout_.starts[j]);
      problem_.try_value(j, std::isfinite(start) ? start : value);  // No step leads back from infinity.
    });
  }

 private:
  /// Of the components that an amplitude or a share stands for.
  BELLFIT_HD double amplitude_behind(int p) const {
    double sum = 0;
    for (int k = layout_.parameters[p].component; k < layout_.origins[p].end_component; ++k)
      sum += problem_.trial()[layout_.components[k].amplitude()];
    return sum;
  }

  /// A nested sum's amplitude and shares follow from those that its components were given.
  BELLFIT_HD double placed_value(int p) const {
    if (p < layout_.component_parameter_count) return problem_.trial()[p];
    const model::Parameter& parameter = layout_.parameters[p];
    if (parameter.role == Role::kShare)
      return amplitude_behind(p) / (parameter.partner != kNone ? amplitude_behind(parameter.partner) : 1);
    if (parameter.role == Role::kAmplitude) return amplitude_behind(p);
    // A --parameter has a start of its own, unless an earlier fit had none for this group.
    return 1;
  }

  const optimise::Problem& problem_;
  const Layout& layout_;
};

}  // namespace bellfit::starts
