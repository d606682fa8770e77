#pragma once

// What the options ask of a rough mixture. A parameter whose role is a location, a width, a correlation, a
// slope or an amplitude stands for that field of its component, so fixes, starts, limits, ties and
// constraints reach it through the parameter map.

#include "starts/rough.hpp"
#include "starts/sketch.hpp"

namespace bellfit::starts {

class Restrictions {
 public:
  BELLFIT_HD Restrictions(const Layout& layout, Arena& arena)
      : layout_(layout),
        set_(arena.take(layout.parameter_count)),
        wishes_(arena.take(layout.parameter_count)),
        registers_(arena.take(layout.program.register_count)) {}

  BELLFIT_OUTLINED void begin(const Survey& survey, const Sketch& sketch) {
    survey_ = &survey;
    sketch_ = &sketch;
    for (int p = 0; p < layout_.component_parameter_count; ++p) {
      if (!is_field(p)) continue;
      const model::Parameter& parameter = layout_.parameters[p];
      const bool is_formula = parameter.formula != kNone && parameter.role != Role::kAmplitude;
      has_formulas_ |= is_formula;
      has_any_ |=
          is_formula || parameter.is_fixed() || (parameter.variable != kNone && is_restricted(parameter));
    }
    has_any_ |= layout_.constraint_count > 0;
    survey.frame.threads.each(layout_.parameter_count, [&](int p) {
      const double given = survey.frame.given(p);
      set_[p] = !std::isnan(given) ? given : layout_.parameters[p].role == Role::kShare ? 0.5 : 1;
    });
  }

  /// Moves the mixture to the nearest that the options allow, where the field with more information gives way
  /// less. Components that are not in it have none, and follow.
  BELLFIT_INLINE void impose(Mixture mixture) const {
    if (has_any_) impose_all(mixture);
  }

 private:
  BELLFIT_HD bool is_field(int p) const {
    if (p >= layout_.component_parameter_count) return false;
    const model::Parameter& parameter = layout_.parameters[p];
    switch (parameter.role) {
      case Role::kLocation:
      case Role::kCorrelation:
        return true;
      case Role::kWidth:
        return parameter.other_partner == kNone;
      case Role::kSlope:
        return !is_peak(layout_.components[parameter.component]);
      case Role::kAmplitude:
        return !layout_.traits[parameter.component].has_inner_share;
      default:
        return false;
    }
  }
  BELLFIT_HD bool is_restricted(const model::Parameter& parameter) const {
    const auto [lo, hi] = layout_.limits[parameter.variable];
    const bool is_amplitude = parameter.role == Role::kAmplitude;
    const bool is_limited = parameter.role == Role::kCorrelation ? lo > -1 || hi < 1
                            : is_amplitude ? lo > 0 || hi < (layout_.extended ? math::kInfinity : 1)
                            : parameter.role == Role::kWidth ? lo > 0 || hi < math::kInfinity
                                                             : lo > -math::kInfinity || hi < math::kInfinity;
    return is_limited || layout_.variables[parameter.variable].copies > 1 ||
           (!is_amplitude && layout_.starts[parameter.variable].is_set());
  }
  BELLFIT_HD double amplitude_of_all() const { return layout_.extended ? survey_->frame.events.weight() : 1; }

  BELLFIT_HD double read(Mixture mixture, int p) const {
    const model::Parameter& parameter = layout_.parameters[p];
    const Rough rough = mixture[parameter.component];
    const int c = parameter.column;
    switch (parameter.role) {
      case Role::kLocation:
        return survey_->unscaled(c, rough.centre(c));
      case Role::kWidth:
        return rough.width(c) * survey_->spread[c];
      case Role::kCorrelation:
        return rough.correlation(c, parameter.other_column);
      case Role::kSlope:
        return rough.slope(c) * survey_->inverse_spread[c];
      default:
        return rough.share() * amplitude_of_all();
    }
  }

  BELLFIT_HD void write(Mixture mixture, int p, double value) const {
    constexpr double kLeastShare = 1e-12;
    constexpr double kLeastWidth = 0.1;  // of the measurement errors; EM cannot move a peak with none
    constexpr double kMostCorrelation = 1 - 1e-9;
    const model::Parameter& parameter = layout_.parameters[p];
    const Rough rough = mixture[parameter.component];
    const int c = parameter.column;
    if (!std::isfinite(value)) return;
    switch (parameter.role) {
      case Role::kLocation:
        rough.centre(c) = survey_->scaled(c, value);
        return;
      case Role::kWidth:
        value = math::max(value, kLeastWidth * survey_->frame.typical_error(c));
        if (value > 0) rough.set_width(c, value * survey_->inverse_spread[c]);
        return;
      case Role::kCorrelation:
        rough.covariance(c, parameter.other_column) =
            math::clamp(value, -kMostCorrelation, kMostCorrelation) * rough.width(c) *
            rough.width(parameter.other_column);
        return;
      case Role::kSlope:
        rough.slope(c) = value * survey_->spread[c];
        return;
      default:
        if (rough.is_in() && parameter.formula == kNone)
          rough.share() = math::max(value / amplitude_of_all(), kLeastShare);
    }
  }

  /// About the inverse of the variance with which its events give a field.
  BELLFIT_HD double information(Mixture mixture, int p) const {
    constexpr double kEventsOfAbsent = 1e-30;
    const model::Parameter& parameter = layout_.parameters[p];
    const Rough rough = mixture[parameter.component];
    const int c = parameter.column;
    const double events =
        math::max(rough.share() * sketch_->events * sketch_->events_per_weight, kEventsOfAbsent);
    switch (parameter.role) {
      case Role::kLocation:
      case Role::kWidth:
        return events / (rough.variance(c) * math::square(survey_->spread[c]));
      case Role::kSlope:
        return events * math::square(survey_->spread[c]);
      case Role::kCorrelation:
        return events;
      default:
        return rough.is_in() ? events / math::square(wishes_[p]) : kEventsOfAbsent;
    }
  }

  /// What the fields of a variable's parameters, and its constraints, make of it.
  struct Pooled {
    double value = 0;
    double information = 0;
  };
  BELLFIT_HD Pooled pool(Mixture mixture, int j) const {
    const bool is_width = layout_.parameters[layout_.variables[j].parameter].role == Role::kWidth;
    Pooled pooled;
    double weights = 0;
    model::each_copy(layout_, j, [&](int p) {
      if (!is_field(p)) return;
      // Peaks of one width have the mean of their variances, by their events.
      const double own = information(mixture, p);
      const double weight = is_width ? own * math::square(wishes_[p]) : own;
      pooled.value += weight * (is_width ? math::square(wishes_[p]) : wishes_[p]);
      pooled.information += own;
      weights += weight;
    });
    pooled.value = is_width ? std::sqrt(pooled.value / weights) : pooled.value / weights;
    for (int i = 0; i < layout_.constraint_count; ++i) {
      if (layout_.parameters[layout_.constraints[i].parameter].variable != j) continue;
      const double own =
          1 / (math::square(survey_->frame.constraint_deviation(i)) * survey_->frame.event_weight());
      pooled.information += own;
      pooled.value += (survey_->frame.constraint_centre(i) - pooled.value) * own / pooled.information;
    }
    return pooled;
  }

  BELLFIT_HD bool is_moved(int j) const {
    const int p = layout_.variables[j].parameter;
    return is_field(p) &&
           (layout_.parameters[p].role == Role::kAmplitude || std::isnan(survey_->frame.given(p)));
  }
  BELLFIT_HD void set_variable(int j, double value) const {
    value = math::clamp(value, layout_.limits[j].lo, layout_.limits[j].hi);
    model::each_copy(layout_, j, [&](int p) { set_[p] = value; });
  }

  /// One sweep of Gauss-Seidel over the variables, with the formulas taken as linear.
  BELLFIT_OUTLINED void meet_formulas(Mixture mixture) const {
    const model::ParameterMap map(layout_, layout_, math::Vector(registers_));
    map.run(model::Program::kDerivatives, math::Vector(set_));
    for (int f = 0; f < layout_.formula_count; ++f) set_[map.output(f).parameter] = map.value(f);
    for (int j = 0; j < layout_.variable_count; ++j) {
      double pull = 0;
      double stiffness = 0;
      map.each_slope(j, [&](int p, double slope) {
        if (!is_field(p) || layout_.parameters[p].role == Role::kAmplitude) return;
        pull += information(mixture, p) * slope * (wishes_[p] - set_[p]);
        stiffness += information(mixture, p) * slope * slope;
      });
      if (!(stiffness > 0) || !std::isfinite(pull) || !is_moved(j)) continue;
      const double& value = set_[layout_.variables[j].parameter];
      const double before = value;
      set_variable(j, before + pull / (stiffness + pool(mixture, j).information));
      map.each_slope(j, [&](int p, double slope) { set_[p] += slope * (value - before); });
    }
  }

  BELLFIT_OUTLINED void impose_all(Mixture mixture) const {
    const ProblemThreads threads = survey_->frame.threads;
    threads.each(layout_.component_parameter_count, [&](int p) {
      if (is_field(p)) wishes_[p] = read(mixture, p);
    });
    threads.each(layout_.variable_count, [&](int j) {
      if (is_moved(j)) set_variable(j, pool(mixture, j).value);
    });
    if (has_formulas_) threads.once([&] { meet_formulas(mixture); });
    threads.each(layout_.component_count, [&](int k) {
      for (int p = layout_.components[k].first; p <= layout_.components[k].amplitude(); ++p) {
        if (is_field(p)) write(mixture, p, set_[p]);
      }
    });
  }

  const Layout& layout_;
  const Survey* survey_ = nullptr;
  const Sketch* sketch_ = nullptr;
  double* set_;     ///< the parameters as the options allow them
  double* wishes_;  ///< and as the mixture has them
  double* registers_;
  bool has_any_ = false;
  bool has_formulas_ = false;  ///< among the shapes' parameters
};

}  // namespace bellfit::starts
