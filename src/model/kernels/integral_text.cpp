// The usual case of formulas/integrator.hpp as CUDA text, with the integrand's tapes written out.

#include <fmt/ranges.h>

#include <span>

#include "expression/cuda_text.hpp"
#include "model/formulas/quadrature_limits.hpp"
#include "model/kernels/kernel_text.hpp"
#include "model/kernels/set_text.hpp"

namespace bellfit::model {
namespace {

/// Each lane keeps one panel, and is one node of whichever panel is being measured.
constexpr std::string_view kPanels = R"(
struct Value { double exponent, factor; };
__device__ double warp_sum(double x) {
  for (int distance = 16; distance > 0; distance /= 2) x += __shfl_xor_sync(~0U, x, distance);
  return x;
}
__device__ double warp_max(double x) {
  for (int distance = 16; distance > 0; distance /= 2) x = fmax(x, __shfl_xor_sync(~0U, x, distance));
  return x;
}
__device__ double relative(double exponent, double level) {
  return exponent - level > -kDeepest ? quick_exp(fmin(exponent - level, kHighest)) : 0;
}

struct Panels {
  int lane;
  int count = 0;
  double lo = 0, hi = 0, mass = 0, doubt = 0;
  double first = infinity(), last = -infinity(), level = -infinity();

  __device__ double blur(double at) const { return kRounding * (fabs(at) + (last - first)); }
  __device__ bool is_between(double at, double from, double to) const {
    return at > from + kApart * blur(at) && at < to - kApart * blur(at);
  }
  __device__ double width(int panel) const { return __shfl_sync(~0U, hi - lo, panel); }
  __device__ double node(int panel) const {
    const double from = __shfl_sync(~0U, lo, panel), to = __shfl_sync(~0U, hi, panel), most = kMostInset * (to - from);
    return fmin(fmax(from + (to - from) * kRule[0][lane], from + fmin(blur(from), most)), to - fmin(blur(to), most));
  }
  __device__ double height(Value value) const {
    const double power = relative(value.exponent, level);
    return power != 0 ? power * value.factor : 0;
  }
  __device__ void add(double from, double to) {
    if (lane == count++) lo = from, hi = to;
  }

  template <int Ends, int Breaks>
  __device__ void cut(const double (&ends)[Ends], const double (&breaks)[Breaks]) {
    for (int s = 0; s < Ends; s += 2) {
      if (ends[s] < ends[s + 1]) first = fmin(first, ends[s]), last = fmax(last, ends[s + 1]);
    }
    for (int s = 0; s < Ends; s += 2) {
      for (double from = ends[s], to; from < ends[s + 1]; from = to) {
        to = ends[s + 1];
        for (const double at : breaks) to = is_between(at, from, ends[s + 1]) ? fmin(to, at) : to;
        add(from, to);
      }
    }
  }

  __device__ void record(int panel, Value value, bool refuses_negative, bool& failed) {
    if (value.exponent == -infinity()) value.factor = 0;
    failed |= !(value.exponent < infinity()) || !isfinite(value.factor) || (refuses_negative && value.factor < 0);
    const double top = warp_max(value.factor != 0 ? value.exponent : -infinity());
    if (top > level + kHeadroom) {
      const double factor = relative(level, top);
      mass *= factor, doubt *= factor, level = top;
    }
    const double share = width(panel) * height(value);
    const double sum = warp_sum(kRule[1][lane] * share);
    const double checks = fabs(warp_sum(kRule[2][lane] * share)) + fabs(warp_sum(kRule[3][lane] * share));
    if (lane == panel) mass = sum, doubt = checks;
  }

  template <class Integrand>
  __device__ void adapt(const Integrand& integrand, bool refuses_negative, bool& failed) {
    for (int measured = 0;;) {
      int panel = measured;
      if (measured < count) {
        ++measured;
      } else {
        if (!(warp_sum(doubt) > kTolerance * fabs(warp_sum(mass)))) return;
        if (count == 32) return void(failed = true);
        panel = __ffs(__ballot_sync(~0U, doubt == warp_max(doubt))) - 1;
        const double middle = __shfl_sync(~0U, (lo + hi) / 2, panel);
        add(middle, __shfl_sync(~0U, hi, panel));
        if (lane == panel) hi = middle;
      }
      record(panel, integrand(node(panel)), refuses_negative, failed);
    }
  }

  template <class Integrand>
  __device__ bool has_step(const Integrand& integrand, double at) const {
    const double side = height(integrand(lane == 0 ? at - blur(at) : at + blur(at)));
    const double below = __shfl_sync(~0U, side, 0);
    return !(fabs(__shfl_sync(~0U, side, 1) - below) < kLeastStep * below);
  }
};
)";

constexpr std::string_view kIntegrals = R"(
constexpr double kTolerance = {tolerance}, kRounding = {rounding}, kApart = {apart}, kMostInset = {inset}, kHeadroom = {headroom}, kLeastStep = {step};
constexpr double kDeepest = {deepest}, kHighest = {highest};
__device__ const double kRule[4][32] = {{{{{places}}}, {{{weights}}}, {{{first_checks}}}, {{{second_checks}}}}};
{panels}
extern "C" __global__ void __launch_bounds__({threads}) {name}(const Arguments arguments) {{
  const long long number = ((long long)blockIdx.x * {threads} + threadIdx.x) / 32;
  const int lane = threadIdx.x % 32;
  if (number >= arguments.job_count) return;
  const SetJob job = arguments.set_jobs[number];
  if (job.constants == 0) return;
{integrals}
}}
)";

/// A joint that moves is left to the Integrator, unless it is a kink that may be held still.
constexpr std::string_view kIntegral = R"(
  {{
    bool failed = false;
    double r[{registers}];
{landmarks}
    const double ends[] = {{{ends}}}, breaks[] = {{{breaks}infinity()}}, joints[] = {{{joints}infinity()}};
    Panels panels{{lane}};
    panels.cut(ends, breaks);
{value_setup}
    const auto integrand = [&](double place) {{
      r[0] = place;
{value}
      return Value{{r[{exponent}], r[{factor}]}};
    }};
    panels.adapt(integrand, {refuses_negative}, failed);
#pragma unroll 1
    for (const double at : joints) {{
      if (at > panels.first && at < panels.last) failed |= !arguments.averages_kinks || panels.has_step(integrand, at);
    }}
    double* const results = job.constants + {first_result} * 32;
{derivatives}
    const double mass = warp_sum(panels.mass);
    failed = __any_sync(~0U, failed) || !(mass > 0 && mass < infinity());
    if (lane == 0) {{
      results[{level} * 32] = panels.level;
      results[{mass} * 32] = failed ? nan("") : mass;
      if (failed) *arguments.failed = 1;
    }}
  }}
)";

constexpr std::string_view kDerivativesOfIntegral = R"(
    double sums[{count}] = {{}};
{setup}
    for (int panel = 0; panel < panels.count; ++panel) {{
      r[0] = panels.node(panel);
{body}
      const double weight = panels.width(panel) * kRule[1][lane] * relative(r[{exponent}], panels.level);
      if (weight == 0) continue;
{additions}
    }}
#pragma unroll
    for (int i = 0; i < {count}; ++i) {{
      const double sum = warp_sum(sums[i]);
      failed |= !isfinite(sum);
      if (lane == 0) results[({first} + i) * 32] = sum;
    }}
)";

/// A tape on lanes whose only varying input is the place, in `r[0]`.
struct NodeStatements {
  std::string setup;
  std::string body;

  static std::optional<NodeStatements> of(const Layout& layout, const RowProgram& program) {
    const std::span code(layout[program.code], program.length);
    const auto setup =
        expression::cuda_text(code.first(program.setup_length), expression::Functions::kLibrary);
    const auto body =
        expression::cuda_text(code.subspan(program.setup_length), expression::Functions::kQuick);
    if (!setup || !body || program.length > kMostInstructionsOfSet) return std::nullopt;
    std::string loads;
    for (int row = program.varying_count; row < program.input_count; ++row)
      loads += fmt::format("r[{}] = {};\n", row, input_of_set(layout, layout[program.inputs][row]));
    return NodeStatements{loads + *setup, *body};
  }
};

std::optional<std::string> text_of_derivatives(const Layout& layout, const RowProgram& program) {
  const std::optional<NodeStatements> statements = NodeStatements::of(layout, program);
  if (!statements) return std::nullopt;
  const int* const results = layout[program.results];
  std::string additions;
  for (int i = 1; i < program.result_count; ++i)
    additions += fmt::format("sums[{}] += weight * r[{}];\n", i - 1, results[i]);
  return fmt::format(kDerivativesOfIntegral, fmt::arg("count", program.result_count - 1),
                     fmt::arg("setup", statements->setup), fmt::arg("body", statements->body),
                     fmt::arg("exponent", results[0]), fmt::arg("additions", additions),
                     fmt::arg("first", int{Integral::kDerivatives}));
}

/// Lists of the registers that hold an axis's landmarks, each followed by a comma.
struct LandmarkLists {
  std::string ends, breaks, joints;

  LandmarkLists(const Layout& layout, const IntegralAxis& axis) {
    const int first_break = IntegralAxis::kSegments + 2 * axis.segment_count;
    for (int i = IntegralAxis::kSegments; i < axis.landmarks.result_count; ++i) {
      const std::string entry = fmt::format("r[{}], ", layout[axis.landmarks.results][i]);
      (i < first_break ? ends : breaks) += entry;
      if (i >= first_break && layout[axis.joints][i - first_break] != kNone) joints += entry;
    }
  }
};

std::optional<std::string> text_of_integral(const Layout& layout, const FactorPrograms& factor, Order order) {
  constexpr int kMostLandmarks = 28;  // The pieces between them must leave panels to spare.
  const Integral& integral = factor.integral;
  const IntegralAxis& axis = integral.axes[0];
  if (integral.axis_count != 1 || integral.is_convolved || axis.curves.result_count > 0 ||
      axis.segment_count == 0 || axis.landmarks.result_count > kMostLandmarks)
    return std::nullopt;
  const RowProgram& by_parameters = integral.derivatives(order);
  const bool differentiates = order != Order::kValue && by_parameters.result_count > 1;
  const auto landmarks = statements_of(layout, axis.landmarks);
  const auto value = NodeStatements::of(layout, integral.value);
  const auto derivatives = differentiates ? text_of_derivatives(layout, by_parameters) : "";
  if (!landmarks || !value || !derivatives) return std::nullopt;
  const LandmarkLists lists(layout, axis);
  return fmt::format(
      kIntegral,
      fmt::arg("registers",
               std::max({axis.landmarks.register_count, integral.value.rows, by_parameters.rows})),
      fmt::arg("landmarks", *landmarks), fmt::arg("ends", lists.ends), fmt::arg("breaks", lists.breaks),
      fmt::arg("joints", differentiates ? lists.joints : ""), fmt::arg("value_setup", value->setup),
      fmt::arg("value", value->body), fmt::arg("exponent", layout[integral.value.results][0]),
      fmt::arg("factor", layout[integral.value.results][1]), fmt::arg("refuses_negative", factor.is_users),
      fmt::arg("first_result", factor.first_result - input::kField), fmt::arg("derivatives", *derivatives),
      fmt::arg("level", int{Integral::kLevel}), fmt::arg("mass", int{Integral::kMass}));
}

}  // namespace

std::string integrals_text(const Layout& layout, Order order) {
  const DensityPrograms& programs = densities_of(layout);
  if (!programs.has_set_integrals || programs.has_tables || layout.is_binned()) return "";
  std::string integrals;
  for (const FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count)) {
    if (factor.is_closed || factor.is_per_event) continue;
    const std::optional<std::string> own = text_of_integral(layout, factor, order);
    if (!own) return "";
    integrals += *own;
  }
  const auto listed = [](std::span<const double> numbers) {
    return fmt::format("{}", fmt::join(numbers, ", "));
  };
  const QuadratureRule& rule = programs.rule;
  return fmt::format(
      kIntegrals, fmt::arg("tolerance", quadrature::kTolerance), fmt::arg("rounding", quadrature::kRounding),
      fmt::arg("apart", quadrature::kApart), fmt::arg("inset", quadrature::kMostInset),
      fmt::arg("headroom", quadrature::kHeadroom), fmt::arg("step", quadrature::kLeastStep),
      fmt::arg("deepest", quadrature::kDeepest), fmt::arg("highest", quadrature::kHighest),
      fmt::arg("places", listed(rule.places)), fmt::arg("weights", listed(rule.weights)),
      fmt::arg("first_checks", listed(rule.checks[0])), fmt::arg("second_checks", listed(rule.checks[1])),
      fmt::arg("panels", kPanels), fmt::arg("threads", KernelArguments::kThreadsInBlock),
      fmt::arg("name", KernelArguments::kNameOfIntegrals), fmt::arg("integrals", integrals));
}

}  // namespace bellfit::model
