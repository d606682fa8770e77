#pragma once

#include "engine/ops/finisher.hpp"
#include "engine/ops/generated_pass.hpp"
#include "engine/ops/sets.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

struct FormulaPass;

/// The primitive, for the context's layout: prepare each set, pass over its events or take their moments,
/// finish.
class Evaluator {
 public:
  explicit Evaluator(Context& context) : context_(context) {}

  /// Valid until the next call.
  ResidentSets make_resident(const Sets& sets, std::int64_t point_step = 1);
  SetReader reader_of(const ResidentSets& sets);

  void evaluate(const Sets& sets, Precision precision, Scores scores);
  /// With the results on the device.
  void evaluate(const ResidentSets& sets, Precision precision, Scores scores);
  void memberships(const Sets& sets, double* probabilities);
  std::vector<GridPoint> best_points(const Sets& grid, std::int64_t step, Precision precision,
                                     std::int64_t most, GridPoint floor);

  /// The middle step, for sets that are already prepared.
  Finisher sum(const Problems& problems, const SetRecords& records, Order order, Precision precision,
               model::Kinks kinks = model::Kinks::kExact);
  /// The memory that `sum` needs for a problem on so many rows.
  std::int64_t sum_bytes(Order order, std::int64_t rows);

 private:
  struct Prepared {
    Problems problems;
    SetRecords records;
  };
  Prepared prepare(const SetReader& reader, Range problems, Order order, Precision precision);
  void sum_formulas(FormulaPass pass, const TilePlan& plan, const Sums& sums);
  bool visits_events(Order order) const;
  Slicing slicing(Order order);
  void shortlist(const ResidentSets& grid, Precision precision, const Shortlist& list);

  Context& context_;
  TilePlans plans_;
  GeneratedPasses generated_;
  Buffer columns_, matches_, cells_, parameters_, constants_, floats_, groups_, flags_, results_, points_,
      tables_;
  std::int64_t table_bytes_ = 0;  ///< that `tables_` may take
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
