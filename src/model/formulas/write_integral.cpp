#include "model/formulas/write_integral.hpp"

#include <numeric>

#include "expression/rewrite.hpp"
#include "model/formulas/analysis.hpp"

namespace bellfit::model {
namespace {

using expression::Operation;

Symbol with(Symbol formula, Symbol input, Symbol replacement) {
  return expression::substitute(formula, {{input.node(), replacement.node()}});
}

Symbol place_at(const Landmarks& landmarks, Symbol w) {
  if (!landmarks.stretch) return w;
  const Symbol growth = exp(w);
  return frozen(landmarks.stretch->centre) + frozen(landmarks.stretch->scale / 2) * (growth - 1 / growth);
}

/// Writes one axis, and puts an integrand in terms of its variable.
class AxisWriter {
 public:
  AxisWriter(const Integrand& integrand, int axis, std::span<const int> variables)
      : integrand_(integrand),
        axis_(axis),
        variables_(variables),
        x_(integrand.axes[axis].variable),
        landmarks_(integrand.axes[axis].landmarks) {
    for (const Symbol joint : landmarks_.joints) {
      if (is_own(joint) && moves(joint)) moving_.push_back(joint);
    }
  }

  IntegralAxis write(int first, TableWriter& tables) const {
    Symbols known = stretch_and_segments();
    const int segments = static_cast<int>(known.size() - IntegralAxis::kSegments) / 2;
    std::vector<int> joints;
    for (const double w : {-10.0, -3.0, 0.0, 3.0, 10.0}) {
      if (!landmarks_.stretch) break;
      known.push_back(x_.constant(w));
      joints.push_back(kNone);
    }
    Symbols curves;
    std::vector<int> joints_of_curves;
    for (const Symbols* functions : {&landmarks_.joints, &landmarks_.places}) {
      for (const Symbol function : *functions) {
        if (!is_own(function)) continue;
        const auto root = straight_root(function, x_);
        (root ? known : curves).push_back(on_axes(root ? variable_at(*root) : function));
        (root ? joints : joints_of_curves).push_back(number_of(function));
      }
    }
    joints.insert(joints.end(), joints_of_curves.begin(), joints_of_curves.end());
    return {.landmarks = write_scalar_program(known, tables),
            .segment_count = segments,
            .curves = write_row_program(curves, std::array{input::of_axis(axis_, input::kPlace)}, tables),
            .joints = tables.add(joints),
            .movers = tables.add(movers(first))};
  }

  bool has_moving_joints() const { return !moving_.empty(); }

  /// Where a joint moves with a parameter, each node keeps its share of the way through its piece. So the
  /// integrand stays smooth in the parameters, and its derivatives include the terms of the pieces' ends.
  Density substituted(const Density& density, bool follows_joints) const {
    Symbol x = place_at(landmarks_, field(input::kPlace));
    Symbol step = x.constant(1);
    if (const auto& stretch = landmarks_.stretch) {
      const Symbol growth = exp(field(input::kPlace));
      step = frozen(stretch->scale / 2) * (growth + 1 / growth);
    }
    if (follows_joints && has_moving_joints()) {
      const SymbolRange piece{place_at(landmarks_, field(input::kLo)),
                              place_at(landmarks_, field(input::kHi))};
      const Symbol lo = shift_of(piece.lo, field(input::kLoJoint));
      const Symbol spread = (shift_of(piece.hi, field(input::kHiJoint)) - lo) / (piece.hi - piece.lo);
      x = x + (change(lo) + scaled(change(spread), x - piece.lo));
      step = step * (1 + change(spread));
    }
    return {with(density.exponent, x_, x), with(density.factor, x_, x) * step};
  }

 private:
  Symbol input(int number) const { return {x_.graph(), x_.graph().input(number)}; }
  Symbol field(input::AxisField which) const { return input(input::of_axis(axis_, which)); }

  /// A landmark in both columns belongs to the inner axis.
  bool is_own(Symbol function) const {
    return depends_on(function, x_) &&
           (axis_ == 0 || !depends_on(function, integrand_.axes.front().variable));
  }
  bool moves(Symbol joint) const {
    return uses_input(joint, [&](int number) { return std::ranges::count(variables_, number) > 0; }) ||
           (axis_ == 0 && integrand_.axes.size() > 1 && !integrand_.is_convolved &&
            depends_on(joint, integrand_.axes.back().variable));
  }
  int number_of(Symbol function) const {
    const auto found = std::ranges::find(moving_, function.node(), &Symbol::node);
    return found == moving_.end() ? kNone : static_cast<int>(found - moving_.begin());
  }
  std::vector<std::uint64_t> movers(int first) const {
    std::vector<std::uint64_t> masks;
    for (const Symbol joint : moving_) {
      std::uint64_t& mask = masks.emplace_back();
      for (const int p : variables_)
        mask |= depends_on(joint, input(p)) ? std::uint64_t{1} << (p - first) : 0;
    }
    return masks;
  }

  Symbol on_axes(Symbol formula) const {
    int axis = 0;
    for (const Integrand::Axis& own : integrand_.axes)
      formula =
          with(formula, own.variable, place_at(own.landmarks, input(input::of_axis(axis++, input::kPlace))));
    return formula;
  }
  Symbol variable_at(Symbol x) const {
    constexpr double kFurthest = 300;  // The square of its sinh is still a double.
    if (!landmarks_.stretch) return x;
    const Symbol w = ((x - landmarks_.stretch->centre) / landmarks_.stretch->scale).then(Operation::kAsinh);
    return max(min(w, kFurthest), -kFurthest);
  }

  Symbols stretch_and_segments() const {
    constexpr double kWholeLine = 35;  // which is 1e15 scales
    Symbols results(IntegralAxis::kSegments, x_.constant(0));
    if (landmarks_.stretch) results = {landmarks_.stretch->centre, landmarks_.stretch->scale};
    if (integrand_.is_convolved && axis_ == 0)
      results.insert(results.end(), {x_.constant(-kWholeLine), x_.constant(kWholeLine)});
    for (const auto& [lo, hi] : integrand_.axes[axis_].segments)
      results.insert(results.end(), {variable_at(lo), variable_at(hi)});
    return results;
  }

  /// How far the joint of that number moves from a place where it is now. Each step of the chord method makes
  /// one more derivative right.
  Symbol shift_of(Symbol place, Symbol number) const {
    Symbol chosen = place.constant(0);
    for (const Symbol joint : moving_) {
      const Symbol slope =
          frozen(with(expression::derivative(joint, x_.graph()[x_.node()].operands[0]), x_, place));
      Symbol shift = place.constant(0);
      for (int step = 0; step < 2; ++step)
        shift = shift - scaled(change(with(joint, x_, place + shift)), 1 / slope);
      chosen = choose(equal(number, number_of(joint)), shift, chosen);
    }
    return chosen;
  }

  const Integrand& integrand_;
  int axis_;
  std::span<const int> variables_;
  Symbol x_;
  Landmarks landmarks_;
  Symbols moving_;
};

Integral::Derivatives write_derivatives(const Density& density, Symbol exponent,
                                        std::span<const int> variables, std::span<const int> varying,
                                        TableWriter& tables) {
  Symbols results{exponent};
  for (const int p : variables) results.push_back(factor_of_slope(density, p));
  const RowProgram gradient = write_row_program(results, varying, tables);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      results.push_back(factor_of_slope({density.exponent, results[1 + i]}, variables[j]));
  }
  return {gradient, write_row_program(results, varying, tables)};
}

}  // namespace

Integral write_integral(const Integrand& integrand, std::span<const int> variables, int first,
                        TableWriter& tables) {
  Integral integral;
  integral.axis_count = static_cast<int>(integrand.axes.size());
  integral.is_convolved = integrand.is_convolved;
  Density still = integrand.density;
  Density moving = still;
  std::vector<int> varying(1);
  bool has_moving_joints = false;
  for (int axis = 0; axis < integral.axis_count; ++axis) {
    const AxisWriter writer(integrand, axis, variables);
    integral.axes[axis] = writer.write(first, tables);
    still = writer.substituted(still, /*follows_joints=*/false);
    moving = writer.substituted(moving, /*follows_joints=*/true);
    has_moving_joints |= writer.has_moving_joints();
    if (axis == 0 && writer.has_moving_joints()) varying.resize(input::kAxisFields);
  }
  std::iota(varying.begin(), varying.end(), input::kAxis);
  integral.value = write_row_program({still.exponent, still.factor}, std::span(varying).first(1), tables);
  if (variables.empty()) return integral;
  integral.still = write_derivatives(still, still.exponent, variables, std::span(varying).first(1), tables);
  if (has_moving_joints)
    integral.moving = write_derivatives(moving, still.exponent, variables, varying, tables);
  return integral;
}

Density mass_from_results(expression::Graph& graph, std::span<const int> variables, int first_result) {
  const auto input = [&](int number) { return Symbol(graph, graph.input(number)); };
  const auto result = [&](int place) { return input(first_result + place); };
  const int count = static_cast<int>(variables.size());
  Symbol mass = result(Integral::kMass);
  for (int i = 0; i < count; ++i) {
    Symbol slope = result(Integral::kDerivatives + i);
    for (int j = 0; j <= i; ++j) {
      const Symbol curvature = result(Integral::kDerivatives + count + math::lower(i, j));
      slope = slope + scaled(change(input(variables[j])), j == i ? curvature * 0.5 : curvature);
    }
    mass = mass + scaled(change(input(variables[i])), slope);
  }
  return {result(Integral::kLevel), mass};
}

int result_count_of_integral(std::span<const int> variables) {
  const int count = static_cast<int>(variables.size());
  return Integral::kDerivatives + count + math::triangle(count);
}

}  // namespace bellfit::model
