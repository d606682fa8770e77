#pragma once

#include "inference/joint/start_models.hpp"
#include "inference/run/matrix.hpp"

namespace bellfit::inference {

/// Ordinary fits, with their parameters in the places that a joint fit's models have them.
class Estimates {
 public:
  /// No row has been fitted yet.
  Estimates(const model::JointModel& joint, std::int64_t rows);

  /// Takes an engine's FitColumns, of fits whose rows here are `rows`.
  void take(const StartModels::Ordinary& model, const Matrix& fits, std::span<const std::int64_t> rows);

  bool is_maximum(std::int64_t row) const { return states_[row] == kMaximum; }
  /// Whether a fit got anywhere, if only to a collapse.
  bool has_values(std::int64_t row) const { return row < std::ssize(states_) && states_[row] != kNothing; }
  std::span<const double> values(std::int64_t row) const {
    return std::span(values_).subspan(row * parameters_, parameters_);
  }
  double error(std::int64_t row, int p) const { return errors_[row * parameters_ + p]; }
  /// How well a row of so many events shows the component that a parameter belongs to: the square of its
  /// significance, and at most its events. A spike on a few events has tiny errors, but little of this.
  double strength(std::int64_t row, int p, double size) const;

 private:
  enum State : char { kNothing, kFailure, kMaximum };

  const model::Layout& layout_;
  int parameters_;
  std::vector<State> states_;
  std::vector<double> values_;
  std::vector<double> errors_;
};

}  // namespace bellfit::inference
