#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bellfit/fit_summary.hpp"
#include "bellfit/options.hpp"
#include "engine/backend.hpp"
#include "inference/checks/doubts.hpp"
#include "inference/checks/goodness_of_fit.hpp"
#include "inference/joint/joint_fitter.hpp"
#include "inference/run/matrix.hpp"
#include "inference/run/work.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// The fits of consecutive groups. If those are samples, each still has a row.
struct Fits {
  /// The columns of `figures`.
  enum Figure { kEvents, kAic, kBic, kCount, kChi2, kNdf, kPValue, kJointLogLikelihood, kFigures };

  Matrix columns;  ///< the engine's FitColumns for the largest model; what a winner lacks is NaN, and its
                   ///< reason is in its own terms
  Matrix figures;
  /// If asked for: the error and the two ends for each quantity that is shown, and then the failed replicas.
  static constexpr int kBootstrapColumns = 3;
  Matrix bootstrap;
  std::vector<std::int64_t> statuses;
  std::vector<std::size_t> winners;  ///< the model that each group keeps, or each sample's kind
  TextColumn reasons;                ///< each different one, the empty one first
  std::vector<std::int64_t> reason_of_row;
  Doubts doubts;
  std::vector<std::int64_t> first_rows;   ///< of each joint fit, and then the end; or empty
  std::vector<std::int64_t> blamed_rows;  ///< of each joint fit: the sample whose verdict is the fit's

  /// A GPU fits faster than one thread can go through the results, so threads take so many at a time.
  static constexpr std::size_t kRowsOfTask = 4096;

  std::int64_t size() const { return columns.rows(); }
  bool has_winner(std::size_t model) const { return std::ranges::find(winners, model) != winners.end(); }
  Status status(std::int64_t row) const { return static_cast<Status>(statuses[row]); }
};

/// The groups that a Fitter is to fit, among those that a back end holds.
struct FitJob {
  engine::Range groups;
  std::span<const std::int64_t> starts;  ///< of those groups, and the end of the last
  /// The events of the job's nth group, for goodness of fit. Called from several threads.
  std::function<GroupView(std::int64_t row)> events_of;
  int threads = 1;
  bool looks_for_excess = false;  ///< in its one group
  JointBatch samples{};           ///< those groups as the rows of joint fits, for a Fitter of such
  std::span<const std::int64_t> events_in_bins{};  ///< for each group, in place of its number of rows
};

/// What `fit` and `toys` do with a chunk of groups: fit each model, keep the best, and work out the figures.
class Fitter {
 public:
  /// Throws InputError if the options do not suit the models.
  Fitter(std::vector<model::Model> models, FitOptions options);
  /// The model must have the options' derived quantities.
  Fitter(std::shared_ptr<const model::JointModel> joint, FitOptions options);

  /// Null unless it makes joint fits.
  const model::JointModel* joint() const { return joint_ ? &joint_->model() : nullptr; }
  const std::vector<model::Model>& models() const { return models_; }
  const model::Model& largest() const { return models_.back(); }
  const FitOptions& options() const { return options_; }
  /// Of Fits::columns.
  engine::FitColumns places() const { return places_of(models_.size() - 1); }
  /// Of a fit whose samples have so many events each.
  Cost cost_of_a_fit(double events, double samples = 1) const;
  /// Spares the last pass, where it can. log L is then the optimiser's, whose last bits may not be `eval`'s.
  void leave_unscored();

  Fits fit(engine::Backend& backend, const FitJob& job) const;
  /// A block of Fits::columns, such as the values or the errors, for each parameter and derived quantity of
  /// that row's own model.
  std::vector<double> block_of(const Fits& fits, std::int64_t row, int first_column) const;
  /// The column of the covariance of two parameters of a model, or kNone.
  int covariance_column(std::size_t model, int a, int b) const;
  /// [term of the largest model][event]
  Matrix memberships(engine::Backend& backend, const FitJob& job, const Fits& fits) const;

 private:
  engine::FitColumns places_of(std::size_t model) const { return {*models_[model].layout, plans_[model]}; }
  Matrix fit_one(engine::Backend& backend, std::size_t model, const engine::FitPlan& plan,
                 engine::Range groups) const;
  void choose_models(engine::Backend& backend, engine::Range groups, std::span<const double> sizes,
                     Fits& fits) const;
  void fit_apart(engine::Backend& backend, const FitJob& job, std::span<const double> sizes,
                 Fits& fits) const;
  void fit_together(engine::Backend& backend, const FitJob& job, std::span<const double> sizes,
                    Fits& fits) const;
  void check_shared_widths(const JointBatch& batch, std::int64_t fit, Fits& fits) const;
  void find_places();
  void copy_winners(std::size_t model, const Matrix& own, Fits& fits) const;
  void add_figures(const FitJob& job, std::span<const double> sizes, Fits& fits) const;
  void add_goodness(const FitJob& job, Fits& fits) const;
  /// Of that row's own verdict, in which a sample's key names its parameters.
  std::string reason_of(const Fits& fits, std::int64_t row, std::optional<std::string_view> key) const;
  void look_at_formulas(engine::Backend& backend, const FitJob& job, Fits& fits) const;
  template <class Function>
  void each_maximum(const FitJob& job, const Fits& fits, engine::Range rows, const Function& function) const;
  void add_doubts(const FitJob& job, const engine::GroupInfos& groups, Fits& fits) const;
  void look_at_events(engine::Backend& backend, const FitJob& job, Fits& fits) const;
  int filled_count(const Fits& fits, std::int64_t row) const;

  std::vector<model::Model> models_;
  FitOptions options_;
  std::vector<engine::FitPlan> plans_;
  std::vector<std::vector<int>> place_in_largest_;  ///< [model][parameter]
  std::shared_ptr<const JointFitter> joint_;
};

}  // namespace bellfit::inference
