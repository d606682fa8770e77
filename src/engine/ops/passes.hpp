#pragma once

// The two passes over the events: a fast one for log L alone (values.cu), and a careful one that also gives
// derivatives and memberships (tiles.cu).

#include <vector>

#include "engine/ops/context.hpp"
#include "model/chain_rule.hpp"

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
  std::int16_t curvatures;  ///< how many pairs follow a score product with the same entry's curvature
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
  Entry entries_[model::kOrders];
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

}  // namespace bellfit::engine::BELLFIT_SYSTEM
