#pragma once

// The two passes over the events: a fast one for log L alone (values.cu), and a careful one that also gives
// derivatives and memberships (tiles.cu).

#include <vector>

#include "engine/ops/context.hpp"
#include "model/chain_rule.hpp"
#include "model/inputs.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// The records of prepared sets, by slot.
struct SetRecords {
  math::Records<double> parameters;  ///< and after them, whatever else the caller keeps
  math::Records<double> constants;   ///< always interleaved, as are the floats
  math::Records<float> floats;       ///< only for single precision
};

inline constexpr Slicing kValueSlicing{2048, 1 << 20};

/// Sums w log f over each item's events. An item that this cannot do accurately gets NaN and raises
/// `*failed`. With `wanted`, only items that are NaN are tried, and only if `*wanted` is raised.
void sum_values(Context& context, Precision precision, const SetRecords& sets, const Sums& sums,
                const std::int64_t* wanted, std::int64_t* failed);

using model::Order;

/// Where the sum of a pair of rows belongs; see model/chain_rule.hpp.
struct alignas(16) Destination {
  using Kind = model::PairKind;
  Kind kind;
  std::int16_t first;
  std::int16_t second;
  std::int16_t first_amplitude;  ///< of that parameter's component
  std::int16_t second_amplitude;
  bool has_curvature;  ///< whether a product is followed by the same entry's curvature

  BELLFIT_HD static constexpr Destination of(const model::Structure& structure, Kind kind, int i, int j,
                                             bool has_curvature) {
    const auto narrow = [](int p) { return static_cast<std::int16_t>(p); };
    const auto amplitude = [&](int p) {
      return narrow(structure.components[structure.parameters[p].component].amplitude());
    };
    return {kind, narrow(i), narrow(j), amplitude(i), amplitude(j), has_curvature};
  }
};

/// The rows of a tile and the pairs of them to sum. Rows by parameter hold u at an amplitude and u t
/// elsewhere.
struct TilePlan {
  enum { kWeightRow, kTotalRow, kProductRow, kTopRow, kDensityRow, kEventRows };
  int terms;           ///< by parameter
  int weighted_terms;  ///< the same rows if there are no weights
  int scores;          ///< by parameter: t, and then the rest r
  int curvatures[model::kMaxComponents];
  unsigned unwanted[model::kMaxComponents];  ///< see model::ShapeRows
  int row_count;
  bool has_curvature;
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
  Entry entries_[model::kOrders];
};

struct Memberships {
  double* probabilities = nullptr;  ///< [component][event]
  Range events;
};

/// What the steps of one pass share.
struct Pass {
  Groups groups;
  Columns<double> events;
  SetRecords sets;
  Problems problems;
  Order order;
  Memberships memberships{};

  BELLFIT_INLINE math::Vector parameters(std::int64_t problem) const {
    return sets.parameters[problems.slot(problem)];
  }
  BELLFIT_INLINE math::Vector constants(std::int64_t problem) const {
    return sets.constants.interleaved(problems.slot(problem));
  }
  BELLFIT_INLINE bool is_model(std::int64_t problem) const {
    return model::route_of(constants(problem)) != model::Route::kNoModel;
  }
  /// Of an input that an event gives; null for the weight where there are none.
  BELLFIT_INLINE const double* column(int number) const {
    namespace input = model::input;
    if (number == input::kWeight) return memberships.probabilities != nullptr ? nullptr : events.weights;
    if (number >= input::kCovariate) return events.covariates[number - input::kCovariate];
    return number >= input::kErrorCovariance ? events.covariance[number - input::kErrorCovariance]
                                             : events.values[number - input::kValue];
  }
};

/// Sums w log f and then the plan's pairs; NaN means no model. `wanted` is as for `sum_values`.
void sum_tiles(Context& context, const Pass& pass, const TilePlan& plan, const Sums& sums,
               const std::int64_t* wanted);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
