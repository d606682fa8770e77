#pragma once

// The two passes over the events: a fast one for log L alone (values.cu), and a careful one that also gives
// derivatives and memberships (tiles.cu).

#include <vector>

#include "engine/ops/context.hpp"
#include "model/chain_rule.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// The records of prepared sets, by slot.
struct SetRecords {
  math::Records<double> parameters;  ///< followed by their model::Derivatives, if any are wanted
  math::Records<double> constants;
  math::Records<float> floats;  ///< only for single precision
};

inline constexpr Slicing kValueSlicing{2048, 1 << 20};

/// Sums w log f over each item's events. An item that this cannot do accurately gets NaN and raises
/// `*failed`. With `wanted`, only items that are NaN are tried, and only if `*wanted` is raised.
void sum_values(Context& context, Precision precision, const SetRecords& sets, const Sums& sums,
                const std::int64_t* wanted, std::int64_t* failed);

enum class Order : std::uint8_t {
  kValue,
  kGradient,
  kHessian,
  kFitHessian,     ///< only the entries that the layout's variables need
  kScoreProducts,  ///< the sum of w^2 s s^T in the Hessian's place
};

/// Where the sum of a pair of rows belongs; see model/chain_rule.hpp.
struct alignas(16) Destination {
  enum Kind : std::int16_t { kGradient, kScoreProduct, kCurvature };
  Kind kind;
  std::int16_t first;
  std::int16_t second;
  std::int16_t first_amplitude;  ///< of that parameter's component
  std::int16_t second_amplitude;
};

/// The rows of a tile and the pairs of them to sum. Rows by parameter hold u at an amplitude and u t
/// elsewhere.
struct TilePlan {
  enum { kWeightRow, kTotalRow, kTopRow, kDensityRow, kEventRows };
  int terms;           ///< by parameter
  int weighted_terms;  ///< the same rows if there are no weights
  int scores;          ///< t, by parameter
  int curvatures[model::kMaxComponents];
  int row_count;
  bool has_curvature;
  bool is_small;  ///< see small_models.cu
  int pair_count;
  const RowPair* pairs;
  const Destination* destinations;

  int width() const { return 1 + pair_count; }
  /// Fewer slices for a wider model keep one problem's sums small.
  Slicing slicing() const { return {2048, math::clamp((1 << 22) / width(), 64, 16384)}; }
};

class TilePlans {
 public:
  /// For the context's layout. Valid until that changes.
  const TilePlan& get(Context& context, Order order);

 private:
  struct Entry {
    SharedLayout layout;
    TilePlan plan{};
    Buffer pairs, destinations;
  };
  Entry entries_[static_cast<int>(Order::kScoreProducts) + 1];
};

struct Memberships {
  double* probabilities = nullptr;  ///< [component][event]
  Range events;
};

/// Sums w log f and then the plan's pairs; NaN means no model. `wanted` is as for `sum_values`.
void sum_tiles(Context& context, const TilePlan& plan, const SetRecords& sets, const Sums& sums,
               const std::int64_t* wanted = nullptr, Memberships memberships = {});

struct TileInputs {
  const model::Layout* layout;
  Columns<double> events;
  SetRecords sets;
  TilePlan plan;
  Sums sums;
  bool only_failed;
  Memberships memberships;
};

bool is_small_model(const model::Layout& layout, Order order);
void sum_small_model(Context& context, const TileInputs& inputs);

/// Turns a problem's sums into log L and its derivatives.
struct Finisher {
  Groups groups;
  TilePlan plan;
  Sums sums;  ///< its memory is null on the moments route

  BELLFIT_HD static int record_size(const model::Layout& layout, Order order) {
    const int count = layout.parameter_count;
    return order == Order::kValue
               ? count
               : 2 * count + layout.component_count + (order == Order::kGradient ? 0 : count * count);
  }
  BELLFIT_HD static model::Derivatives derivatives_in(const model::Layout& layout, math::Vector record,
                                                      Order order) {
    const int count = layout.parameter_count;
    const math::Vector hessian =
        order == Order::kGradient ? math::Vector{} : record + (2 * count + layout.component_count);
    return {record + count, record + 2 * count, {hessian, count}};
  }

  /// Adds each pair's sum where it belongs, with the amplitudes that the rows leave out.
  BELLFIT_HD void scatter(std::int64_t problem, math::Vector parameters,
                          model::Derivatives derivatives) const {
    const double* sum = sums.of_problem(problem) + 1;
    for (int pair = 0; pair < plan.pair_count; ++pair) {
      const Destination to = plan.destinations[pair];
      const double first_factor = to.first == to.first_amplitude ? 1 : parameters[to.first_amplitude];
      const double second_factor = to.second == to.second_amplitude ? 1 : parameters[to.second_amplitude];
      if (to.kind == Destination::kGradient) {
        derivatives.gradient[to.first] = sum[pair];
      } else if (to.kind == Destination::kScoreProduct) {  // It comes before the entry's curvatures.
        derivatives.hessian(to.first, to.second) = derivatives.hessian(to.second, to.first) =
            -sum[pair] * first_factor * second_factor;
      } else {
        derivatives.hessian.add_symmetric(to.first, to.second, sum[pair] * first_factor);
      }
    }
  }

  BELLFIT_HD double log_likelihood(const model::Frame& frame, std::int64_t problem, math::Vector record,
                                   math::Vector constants, Order order) const {
    if (model::route_of(constants) == model::Route::kNoModel) return -math::kInfinity;
    const model::Layout& layout = frame.layout;
    const bool has_derivatives = order != Order::kValue;
    const model::Derivatives derivatives =
        has_derivatives ? derivatives_in(layout, record, order) : model::Derivatives{};
    math::fill(derivatives.gradient, record_size(layout, order) - layout.parameter_count, 0);
    const double sum =
        sums.memory != nullptr
            ? *sums.of_problem(problem)
            : model::sums_from_moments(frame, record, constants, has_derivatives ? &derivatives : nullptr);
    if (!std::isfinite(sum)) return -math::kInfinity;
    if (has_derivatives && sums.memory != nullptr) scatter(problem, record, derivatives);
    if (has_derivatives) model::finish_derivatives(frame, record, constants, derivatives);
    return sum + constants[model::kPenalty];
  }
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
