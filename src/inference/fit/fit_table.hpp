#pragma once

#include <string>
#include <vector>

#include "inference/fit/fitter.hpp"

namespace bellfit::inference {

/// The columns of a fit's row, from `status` on.
class FitTable {
 public:
  /// A toy's row has a pull for each quantity that is shown, just before `reason`.
  explicit FitTable(const Fitter& fitter, bool has_pulls = false);

  const std::vector<std::string>& names() const { return names_; }
  void append_views(const Fits& fits, std::vector<ColumnView>& views,
                    std::span<const ColumnView> pulls = {}) const;

 private:
  struct Place {
    Matrix Fits::*matrix;
    int column;
  };

  void add_name(std::string name);
  void add(std::string name, int column);
  void add_figure(std::string name, Fits::Figure figure);
  void add_parameters(const Fitter& fitter);
  void add_covariances(const Fitter& fitter);
  void add_bootstrap(const Fitter& fitter);

  TextColumn status_names_;
  std::vector<std::string> names_{"status"};
  std::vector<Place> places_;  ///< of the columns after `status`
};

/// How many fits ended in each way.
void note_statuses(const Observer& observer, const FitSummary& summary);

/// Counts the statuses, and gives the notes on them.
class FitTally {
 public:
  void add(const Fits& fits);
  FitSummary finish(const Observer& observer) const;

 private:
  FitSummary summary_;
  std::int64_t fits_ = 0;
  std::int64_t rows_ = 0;       ///< of which a joint fit has one for each sample
  double failed_replicas_ = 0;  ///< the most of any fit
  Doubts doubts_;
};

}  // namespace bellfit::inference
