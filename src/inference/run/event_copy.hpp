#pragma once

#include "engine/batches.hpp"
#include "inference/run/group_view.hpp"

namespace bellfit::inference {

/// Groups that are put together on the host, for a back end to load. All their rows must be of one form.
class EventCopy {
 public:
  /// That of the layout's events, but always with weights.
  explicit EventCopy(const model::Layout& layout);

  /// These add to the group that has not been ended yet. A bin's variance stays as it is.
  void add_row(const GroupView& source, std::size_t row, double weight);
  void add_rows(const GroupView& source);
  void end_group() { starts_.push_back(std::ssize(weights_)); }
  /// Where the rows are events, this one is at the bin's centre.
  void add_bin(std::span<const Interval> sides, double count);
  void add_groups(const EventCopy& other);

  std::int64_t group_count() const { return std::ssize(starts_) - 1; }
  std::span<const std::int64_t> starts() const { return starts_; }
  GroupView group(std::int64_t number) const;
  /// They hold until the next change.
  engine::EventViews views(std::span<const double> constraint_shifts = {}) const;

 private:
  using Columns = std::vector<std::vector<double>>;

  void add_errors(const GroupView& source, std::size_t row);

  bool are_bins_;
  Columns values_, errors_, correlations_, covariates_;
  std::vector<double> weights_;
  std::vector<std::int64_t> starts_{0};
};

}  // namespace bellfit::inference
