#pragma once

#include "inference/run/event_copy.hpp"
#include "inference/search/stop.hpp"

namespace bellfit::inference {

/// One fit's model at one point, from which data sets like the observed one are drawn: with its bins and
/// masks, or with the errors and covariates of its events.
class Hypothesis {
 public:
  /// `rows` are those of `rows_for_toys`. They, the model and the samples must outlive the hypothesis. Throws
  /// InputError if the point cannot be drawn from.
  Hypothesis(const Refitter& model, const JointBatch& samples, const EventCopy& rows, FitPoint point);

  const FitPoint& point() const { return point_; }
  /// Of a toy: its events, or its bins.
  double mean_rows() const;
  /// Replaces a back end's events by toys, each with a group for each sample, and with their constraints'
  /// centres drawn about the point.
  void draw_toys(engine::Backend& backend, std::uint64_t seed, engine::Range toys) const;
  /// Replaces them by one set, with so many events in each sample.
  void draw_events(engine::Backend& backend, std::uint64_t seed, std::span<const std::int64_t> sizes) const;

 private:
  const model::Model& model_of(std::int64_t sample) const {
    return model_.model().kinds[samples_.kinds[sample]];
  }
  std::span<const double> values_of(std::int64_t sample) const;
  void prepare_events(std::int64_t sample);
  void prepare_bins(std::int64_t sample);
  /// The rows whose errors and covariates a sample's events take.
  GroupView pool_of(std::int64_t sample) const;
  std::vector<double> scattered_shifts(std::uint64_t seed, engine::Range toys) const;
  void draw(engine::Backend& backend, engine::Simulation call) const;

  const Refitter& model_;
  const JointBatch& samples_;
  const EventCopy& rows_;
  FitPoint point_;
  std::vector<double> means_;
  std::vector<engine::SharedLayout> layouts_;  ///< by sample, with what a back end needs to draw
  EventCopy contents_;                         ///< that the bins expect
};

/// The Frame::constraint_shifts of a fit's samples that put the centres at the point. The model is the
/// data's.
std::vector<double> shifts_to(const model::JointModel& model, const JointBatch& samples,
                              std::span<const double> point);

}  // namespace bellfit::inference
