#pragma once

#include "bellfit/results.hpp"
#include "inference/fit/fitter.hpp"
#include "inference/run/session.hpp"

namespace bellfit::plot {

struct FittedGroup {
  std::string title;  ///< the group's key, as in "run = 7"; empty without groups
  model::Model model;
  inference::GroupView events;
  Status status = Status::kOk;
  /// One for each of the layout's parameters, hidden ones included, and derived quantities. NaN is "not
  /// known".
  std::vector<double> values;
  std::vector<double> errors;
  inference::GoodnessOfFit goodness;  ///< shown if it is known
};

/// A session's groups with their fits, which it reads back from their table. So a fit need keep nothing else
/// for its pictures.
class FittedGroups {
 public:
  /// `rows` are the fitter's for the first groups, with all samples of each. All three must outlive this.
  /// Throws InputError if they do not belong together.
  FittedGroups(const inference::Session& session, const inference::Fitter& fitter, const Results& rows);

  std::int64_t size() const { return rows_.rows(); }
  /// May be called from several threads.
  FittedGroup operator[](std::int64_t row) const;
  Status status(std::int64_t row) const;

  const inference::Session& session() const { return session_; }
  const model::Model& largest() const { return fitter_.largest(); }
  const Results& rows() const { return rows_; }
  /// What a row is the fit of.
  std::string_view noun() const { return fitter_.joint() != nullptr ? "sample" : "group"; }

 private:
  /// After the keys; empty if there is none of that name.
  std::span<const double> column(std::string_view name) const;
  const model::Model& model_of(std::int64_t row) const;
  std::vector<double> cells_of(const model::Model& model, std::int64_t row, std::string_view suffix) const;
  std::vector<double> values_of(const model::Model& model, std::int64_t row) const;
  void read_samples(const model::JointModel& joint);

  const inference::Session& session_;
  const inference::Fitter& fitter_;
  const Results& rows_;
  std::vector<int> kinds_;      ///< by row, of a joint fit
  std::vector<double> seated_;  ///< [row][parameter], if that has guests
};

}  // namespace bellfit::plot
