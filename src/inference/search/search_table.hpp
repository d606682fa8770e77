#pragma once

#include "bellfit/fit_summary.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// Writes a search's rows, and gives the notes on them.
class SearchTable {
 public:
  /// Starts the sink. All three must outlive the table.
  SearchTable(const Session& session, const SearchPlan& plan, Sink& sink);

  void write(std::span<const Stop> stops);
  FitSummary finish() const;

 private:
  std::vector<std::string> names() const;
  std::vector<double> numbers_of(const Stop& stop) const;
  void tally(const Stop& stop);
  void note_doubts() const;

  const Session& session_;
  const SearchPlan& plan_;
  Sink& sink_;
  std::size_t keys_;  ///< of a fit, without a sample's
  FitSummary summary_;
  std::int64_t rows_ = 0;
  std::int64_t sparse_rows_ = 0;  ///< with few events under the peak
  double fewest_events_ = math::kInfinity;
  std::int64_t bounded_rows_ = 0;
  std::int64_t bounded_limits_ = 0;
  std::int64_t unlimited_rows_ = 0;
  double most_failures_ = 0;
};

}  // namespace bellfit::inference
