#include "inference/run/work.hpp"

#include <algorithm>
#include <cstdlib>

#include "covariance/closed_form.hpp"
#include "model/formulas/density_programs.hpp"
#include "model/mixture.hpp"

namespace bellfit::inference {
namespace {

constexpr double kSecondsPerComponent = 2e-8;  // of a set, whatever its events
constexpr double kSecondsPerPair = 1e-9;       // of an event and a component

double seconds_for_formulas(const model::Layout& layout, double events, model::Order order) {
  constexpr double kSecondsPerInstruction = 1.2e-10;  // on a lane
  constexpr double kScalarSlowdown = 40;
  constexpr double kNodesPerAxis = 300;
  constexpr double kNodesPerBin = 50;
  constexpr double kInstructionsToRead = 500;  // a table once
  constexpr double kReadsInLattice = 20;       // for the time of one
  const model::DensityPrograms& programs = model::densities_of(layout);
  const model::PassProgram& pass = programs.passes[static_cast<int>(order)];
  double instructions = events * (pass.events.length + pass.pair_count) + kScalarSlowdown * pass.set.length;
  for (const model::FactorPrograms& factor : std::span(layout[programs.factors], programs.factor_count)) {
    if (factor.is_closed) continue;
    const model::Integral& integral = factor.integral;
    const int length =
        2 * integral.value.length + (order == model::Order::kValue ? 0 : integral.derivatives(order).length);
    instructions +=
        (factor.is_per_event ? events : 1) * std::pow(kNodesPerAxis, integral.axis_count) * length;
    if (factor.has_table()) {
      const int knots = integral.axis_count > 0 ? factor.table.most_knots : 0;
      instructions +=
          events * kInstructionsToRead * (1 + (layout.is_binned() ? knots / kReadsInLattice : knots));
    } else if (layout.is_binned()) {
      instructions += events * std::pow(kNodesPerBin, integral.axis_count) * length;
    }
  }
  return instructions * kSecondsPerInstruction;
}

}  // namespace

double seconds_to_score(const model::Layout& layout, double events, int order) {
  if (layout.has_formula_shapes())
    return seconds_for_formulas(layout, events, static_cast<model::Order>(order));
  const double size = std::max(1.0, layout.columns * layout.columns / 4.0);
  const double normaliser = layout.window.count == 0 ? 1 : layout.window.count == 1 ? 3 : 50;
  const double per_event = layout.errors ? 5 * normaliser : 1;
  const double pairs = model::needs_only_moments(layout) ? 0 : events * per_event;
  const double derivatives = order == 0   ? 1
                             : order == 1 ? 3
                                          : 3 * std::max(1.0, layout.parameter_count / 8.0);
  return layout.component_count * size * derivatives *
         (normaliser * kSecondsPerComponent + pairs * kSecondsPerPair);
}

double seconds_to_fit(const model::Layout& layout, const engine::FitPlan& plan, double events) {
  constexpr double kPassesPerStart = 12;
  constexpr double kPassesPerInterval = 20;
  // A search and the starts that it gives cost about as much as one start for each component.
  const double starts = plan.starts > 0 ? plan.starts : layout.component_count;
  const double search =
      model::needs_only_moments(layout) && layout.window.count == 0 ? 1 : starts * kPassesPerStart;
  const double intervals = plan.interval_drop > 0 ? layout.variable_count * kPassesPerInterval : 0;
  return (search + intervals) * seconds_to_score(layout, events, 2);
}

double seconds_to_draw(const model::Layout& layout, double events) { return 2e-8 * layout.columns * events; }

/// A warp takes a fit's steps, each of which factorises its Hessian. An H100 needs 0.2 s for one fit of 59
/// variables with the default starts, and 1.5 s for 179. A pass of formulas is a chain of several kernels,
/// and the slowest fits of a batch take hundreds of them.
double gpu_wait_to_fit(const model::Layout& layout) {
  constexpr double kSecondsPerPairOfVariables = 6e-5;
  constexpr double kSecondsOfFormulas = 0.3;
  if (covariance::has_closed_form(layout)) return 0;
  return kSecondsPerPairOfVariables * layout.variable_count * layout.variable_count +
         (layout.has_formula_shapes() ? kSecondsOfFormulas : 0);
}

/// The machine's own cores are left out of it, so that the choice, and with it the output's last digits, does
/// not depend on the threads.
bool is_worth_a_gpu(double seconds, double gpu_wait, double double_rate) {
  constexpr double kSecondsToStartGpu = 0.3;
  constexpr double kTypicalCores = 8;
  constexpr double kCoresOfReferenceGpu = 700;  // by the `fits` benchmark; it is worth more on long sums
  const double on_gpu = seconds / kCoresOfReferenceGpu * kReferenceGpuRate / double_rate;
  return seconds / kTypicalCores > kSecondsToStartGpu + gpu_wait + on_gpu;
}

bool pays_for_compiling(double seconds, bool is_one_of_many) {
  constexpr double kLeastOfMany = 0.01;  // A GPU takes longer to launch less than to compute it.
  const char* const always = std::getenv("BELLFIT_ALWAYS_COMPILE");
  if (always != nullptr && *always != 0) return true;
  return is_one_of_many ? seconds >= kLeastOfMany : is_worth_a_gpu(seconds, 0);
}

Cost& Cost::operator+=(const Cost& more) {
  return *this = {seconds + more.seconds, cells + more.cells, drawn + more.drawn, fits + more.fits,
                  gpu_wait + more.gpu_wait};
}

std::int64_t Cost::pays_for(const Cost& item) const {
  // A part that costs nothing gives infinity, which the minimum passes over.
  const double most =
      std::min({seconds / item.seconds, cells / item.cells, drawn / item.drawn, fits / item.fits, 0x1p27});
  return std::max<std::int64_t>(static_cast<std::int64_t>(most), 1);
}

Cost chunk_budget(bool on_gpu) {
  if (on_gpu) return {.seconds = 2000, .cells = 0x1p24, .drawn = 0x1p28, .fits = 0x1p17};
  return {.seconds = 2, .cells = 0x1p20, .drawn = 0x1p22, .fits = 0x1p15};
}

}  // namespace bellfit::inference
