#include "inference/fit/reason.hpp"

#include <fmt/format.h>

#include <cmath>

namespace bellfit::inference {
namespace {

using model::kNone;
using model::Role;
using optimise::Cause;

/// A fit in closed form does not say what collapsed: a width of 0, or else the strongest correlation.
int collapsed_parameter(const model::Layout& layout, std::span<const double> values) {
  int found = kNone;
  for (int p = 0; p < layout.component_parameter_count; ++p) {
    const Role role = layout.parameters[p].role;
    if (role == Role::kWidth && !(values[p] > 0)) return p;
    if (role == Role::kCorrelation && (found == kNone || std::abs(values[p]) > std::abs(values[found])))
      found = p;
  }
  return found;
}

int parameter_of(const model::Model& model, optimise::Reason reason, std::span<const double> values) {
  return reason.parameter == kNone && reason.cause == Cause::kCollapsed
             ? collapsed_parameter(*model.layout, values)
             : reason.parameter;
}

/// A fit leaves the value of a parameter without effect empty.
std::string name_without_effect(const model::Model& model, std::span<const double> values) {
  for (const int p : model.free_parameters()) {
    if (std::isnan(values[p])) return model.parameter_names[p];
  }
  return "a parameter";
}

bool is_at_lower_limit(const model::Model& model, int p, double value) {
  const Interval range = model.rules[model.rules[p].leader].range;
  return value <= range.lo || (value < range.hi && value - range.lo <= range.hi - value);
}

}  // namespace

std::string reason_text(const model::Model& model, optimise::Reason reason, std::span<const double> values,
                        std::optional<std::string_view> key) {
  const int p = parameter_of(model, reason, values);
  const bool is_own = key && (p == kNone || !model.kinships[p].is_repeated);
  const std::string mark = is_own ? fmt::format("[{}]", *key) : "";
  const std::string name = p != kNone ? model.parameter_names[p] + mark : "a parameter";
  const std::string component =
      p != kNone ? model.component_labels[model.layout->parameters[p].component] + mark : "a component";
  switch (reason.cause) {
    case Cause::kNone:
      return "";
    case Cause::kOnBound:
      if (p == kNone) return name_without_effect(model, values) + " has no effect beside a fixed value";
      return fmt::format("{} at its {} limit{}", name,
                         is_at_lower_limit(model, p, values[p]) ? "lower" : "upper",
                         std::isinf(values[p]) ? " of infinity" : "");
    case Cause::kLowRank:
      return component + " has a covariance of lower rank";
    case Cause::kTooFew:
      return "too few events for the free parameters";
    case Cause::kOutOfSteps:
      return name + " was still moving";
    case Cause::kUndetermined:
      return name + " is not determined";
    case Cause::kUnmetLimit:
      return name + " cannot be kept within its limits";
    case Cause::kRanAway:
      return name +
             (p != kNone && model.layout->parameters[p].role == Role::kFactor && std::abs(values[p]) < 1
                  ? " ran away to 0"
                  : " ran away");
    case Cause::kThin:
      return component + " holds too few events";
    case Cause::kNegativeDensity:
      return name + " makes the density negative";
    case Cause::kCollapsed:
      return name + " collapsed";
    case Cause::kNoModel:
      return is_own ? fmt::format("no start was a model for the sample {}", *key) : "no start was a model";
    case Cause::kNegativeShape:
      return component + " makes the density negative";
    case Cause::kNotFinite:
      return component + " is not finite in a part of the window";
    case Cause::kNoIntegral:
      return "the integral of " + component + " does not converge";
  }
  return "";
}

std::string_view advice_for(const model::Model& model, optimise::Reason reason,
                            std::span<const double> values) {
  const int p = parameter_of(model, reason, values);
  const Role role = p != kNone ? model.layout->parameters[p].role : Role::kPlain;
  switch (reason.cause) {
    case Cause::kNone:
      return "";
    case Cause::kOnBound:
      if (p == kNone) return "The other errors hold. Give it a --fix too, or leave its component out.\n";
      if (std::isinf(values[p]))
        return "The data need no more than the limiting shape; the other errors hold. --intervals gives a "
               "limit.\n";
      if (role == Role::kAmplitude && values[p] == 0)
        return "The data do not need that component. --intervals gives an upper limit for it.\n";
      return "A symmetric error means little there. --intervals gives a limit; --limit moves the bound.\n";
    case Cause::kLowRank:
      return "The errors explain all the scatter in some direction. --intervals gives limits; --covariance "
             "diag asks less.\n";
    case Cause::kTooFew:
      return "Check --window and --where, or hold some parameters with --fix.\n";
    case Cause::kOutOfSteps:
      return "Try more --starts, or guide the search with --start and --limit.\n";
    case Cause::kUndetermined:
      if (role == Role::kCorrelation)
        return "The columns are nearly collinear. Fit the residual of one in its place, made with "
               "--define.\n";
      if (role == Role::kScale)
        return "It may be on its way to 0 or to infinity. Give it a --limit, or --fix it.\n";
      return "Hold it with --fix, --tie or --constrain, or use fewer components.\n";
    case Cause::kUnmetLimit:
      return "Change its --tie or its --limit.\n";
    case Cause::kRanAway:
      if (role != Role::kLocation && role != Role::kWidth) return "Give it a --limit, or --fix it.\n";
      return "In this window that peak is only a slope. Use exp or flat for it, widen --window, or give it a "
             "--limit.\n";
    case Cause::kThin:
      return "Use fewer components, or hold its shape with --fix, --tie or --covariance.\n";
    case Cause::kNegativeDensity:
      return "That is no probability density. Raise its lower --limit.\n";
    case Cause::kCollapsed:
      if (role == Role::kCorrelation)
        return "The events lie on a line or a plane. Leave a column out, or use --covariance diag.\n";
      return "It sits on identical or rounded values. Use finer data or fewer components, or hold the width "
             "above\n"
             "half the values' spacing with --fix or --limit.\n";
    case Cause::kNoModel:
      return "Check what --parameter, --start and --tie give, that the density is above 0 at every "
             "event,\nand that the weights add up to more than 0.\n";
    case Cause::kNegativeShape:
      return "A density must be 0 or more all over the window. Give other starts, a --limit or a narrower "
             "--window;\nbernstein(N) is a polynomial that cannot be negative.\n";
    case Cause::kNotFinite:
    case Cause::kNoIntegral:
      return "Check the formula's starts, give its parameters a --limit, or keep the --window off its "
             "pole.\nA step may have become too sharp. Inside conv, a formula must hold on the whole "
             "line,\nand no part's width may go to 0: give that a --limit, or use voigt, which allows it.\n";
  }
  return "";
}

}  // namespace bellfit::inference
