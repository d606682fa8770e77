#include "model/mass_formulas.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "model/parameter_map.hpp"
#include "model/segments.hpp"

namespace bellfit::model {
namespace {

using expression::Operation;
using expression::Symbol;

struct Range {
  Symbol lo;
  Symbol hi;

  bool is_whole_line() const { return lo.is(-math::kInfinity) && hi.is(math::kInfinity); }
};
using Box = std::vector<Range>;

/// The logarithm of one component's mass in a box, up to a term that does not depend on the box.
class MassFormulas {
 public:
  MassFormulas(Model& model, int component)
      : model_(model), layout_(*model.layout), component_(layout_.components[component]) {}

  Symbol input(int number) const { return {model_.graph, model_.graph.input(number)}; }
  Symbol constant(double value) const { return {model_.graph, model_.graph.constant(value)}; }

  /// In the region that is fitted. With `own`, that range takes the place of the column's segments.
  Symbol in_region(int column, const std::optional<Range>& own) const {
    std::vector<Box> boxes{{}};
    for (int c = 0; c < layout_.columns; ++c) {
      std::vector<Box> longer;
      for (const Range& range : own&& c == column ? Box{*own} : segments_of(c)) {
        for (const Box& box : boxes) longer.emplace_back(box).push_back(range);
      }
      boxes = std::move(longer);
    }
    if (boxes.size() == 1) return in_box(boxes.front());
    Symbol largest = in_box(boxes.front());
    for (const Box& box : boxes) largest = max(largest, in_box(box));
    Symbol sum = constant(0);
    for (const Box& box : boxes) sum = sum + exp(in_box(box) - largest);
    return largest + log(sum);
  }

 private:
  const ShapeInfo& shape() const { return shape_catalogue()[component_.shape]; }
  Symbol parameter(int place) const { return input(component_.first + place); }

  /// A shape that is no peak ends at the outermost events where the window is open.
  Box segments_of(int c) const {
    Box ranges;
    each_segment(layout_.segments[c], {}, [&](Interval segment) {
      Range range{constant(segment.lo), constant(segment.hi)};
      if (!shape().is_peak && !std::isfinite(layout_.bounds[c].hi - layout_.bounds[c].lo)) {
        range.lo = max(input(GroupFacts::lo_input(c)), range.lo);
        range.hi = max(min(input(GroupFacts::hi_input(c)), range.hi), range.lo);
      }
      ranges.push_back(range);
    });
    return ranges;
  }

  Symbol in_box(const Box& box) const {
    if (shape().name == "gauss") return gauss(box);
    if (shape().name == "crystalball") return crystal_ball(box.front());
    if (shape().name != "flat" && shape().name != "exp")
      throw InputError(fmt::format("yield_in has no formula for {}", shape().name));
    Symbol sum = constant(0);
    for (int c = 0; c < layout_.columns; ++c) {
      const Symbol length = box[c].hi - box[c].lo;
      sum = sum + log(length);
      // Measured from the window's own end, the exponent holds no large offset.
      if (component_.size > 0)
        sum = sum + parameter(c) * (box[c].lo - input(GroupFacts::lo_input(c))) +
              (parameter(c) * length).then(Operation::kLogExpIntegral);
    }
    return sum;
  }

  Range standardised(Range range, int column) const {
    const auto z = [&](Symbol x) {
      return x.is(math::kInfinity) || x.is(-math::kInfinity)
                 ? x
                 : (x - parameter(column)) / parameter(layout_.columns + column);
    };
    return {z(range.lo), z(range.hi)};
  }

  Symbol gauss(const Box& box) const {
    if (layout_.errors) {
      throw InputError(
          "with --errors, a Gaussian's events in a range depend on each one's error, so yield_in has no "
          "formula; write one with erf, or sum the probabilities of --members");
    }
    std::vector<int> bounded;
    for (int c = 0; c < layout_.columns; ++c) {
      if (!box[c].is_whole_line()) bounded.push_back(c);
    }
    Symbol sum = constant(0);
    for (const int a : bounded) {
      const Range z = standardised(box[a], a);
      sum = sum + z.lo.then(Operation::kLogNormalIntegral, z.hi);
      for (const int b : bounded) {
        const int rho = 2 * layout_.columns + math::pair_index(a, b, layout_.columns);
        if (b <= a || layout_.parameters[component_.first + rho].is_zero()) continue;
        if (bounded.size() > 2)
          throw InputError(
              "a Gaussian with correlations may be bounded in at most two columns, that of yield_in "
              "included");
        return rectangle(z, standardised(box[b], b), parameter(rho));
      }
    }
    return sum;
  }

  static Symbol rectangle(Range x, Range y, Symbol rho) {
    const auto below = [&](Symbol a, Symbol b) {
      return a.then(Operation::kBivariateNormalIntegral, b, rho);
    };
    return log((below(x.hi, y.hi) - below(x.lo, y.hi)) - (below(x.hi, y.lo) - below(x.lo, y.lo)));
  }

  /// See CrystalBall::Masses for the tail's integral.
  Symbol crystal_ball(Range range) const {
    const Symbol a = parameter(2).then(Operation::kAbs);
    constexpr double kAsGoodAsInfinity = 1e30;
    const Symbol n = choose(parameter(3) < kAsGoodAsInfinity, parameter(3), kAsGoodAsInfinity);
    const Symbol is_mirrored = parameter(2) < 0;
    const Range z = standardised(range, 0);
    const Symbol lo = choose(is_mirrored, -z.hi, z.lo);
    const Symbol hi = choose(is_mirrored, -z.lo, z.hi);
    const auto log_u = [&](Symbol at) { return (max(-at - a, 0) * a / n).then(Operation::kLog1p); };
    const Symbol length = log_u(lo) - log_u(hi);
    const Symbol tail =
        n / a * length *
        exp((1 - n) * log_u(hi) - a * a / 2 + ((1 - n) * length).then(Operation::kLogExpIntegral));
    const Symbol core = exp(max(lo, -a).then(Operation::kLogNormalIntegral, hi) + math::kLogSqrtTwoPi);
    return log(choose(lo < -a, tail, 0) + choose(-a < hi, core, 0));
  }

  Model& model_;
  const Layout& layout_;
  const Component& component_;
};

}  // namespace

Symbol events_between(Model& model, int component, int column, Symbol lo, Symbol hi) {
  const MassFormulas masses(model, component);
  const Symbol amplitude = masses.input(model.layout->components[component].amplitude());
  const Symbol events =
      model.layout->extended ? amplitude : amplitude * masses.input(GroupFacts::kEventsInput);
  const Symbol share = exp(masses.in_region(column, Range{lo, hi}) - masses.in_region(column, std::nullopt));
  return choose(hi < lo, math::kNaN, scaled(events, share));
}

}  // namespace bellfit::model
