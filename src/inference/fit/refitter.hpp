#pragma once

// Maximisations from given starts, for ordinary and joint models alike. An ordinary model is taken as a joint
// one with a single sample.

#include <memory>
#include <optional>

#include "inference/joint/climber.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// All parameters of one fit, as [sample][parameter].
using FitPoint = std::vector<double>;

/// A batch of fits, each with a point.
struct Trials {
  JointBatch batch;
  std::vector<double> values;  ///< [row][parameter]

  std::int64_t size() const { return batch.fit_count(); }
};

/// The session's model under other options, or for other events. `named` become JointModel::scanned, which
/// for an ordinary model are parameters. Throws InputError.
model::JointModel remake_model(const Session& session, const model::Spec& spec,
                               const model::Observables& observables, std::span<const std::string> named,
                               std::vector<Formula> derive = {});
inline bool is_joint(const model::JointModel& model) { return !model.general().kinships.empty(); }
/// The parameter of a kind that one of the named ones is.
int named_parameter(const model::JointModel& model, int kind, int named);

class Refitter {
 public:
  /// What a climb gives beside log L and the values.
  enum class Detail { kNone, kErrors };

  /// The first `held` of the model's named parameters keep the values of the starts.
  Refitter(const model::JointModel& model, int held, bool keeps_meaningless = true);
  Refitter(const Refitter&) = delete;
  Refitter& operator=(const Refitter&) = delete;

  /// For events whose groups stand for these of the data, over and over, and so take those groups' values
  /// from an earlier fit or a template.
  static std::shared_ptr<const Refitter> standing_for(std::shared_ptr<const Refitter> refitter,
                                                      std::span<const std::int64_t> groups);

  const model::JointModel& model() const { return model_; }
  int parameter_count() const { return model_.general().layout->parameter_count; }
  engine::FitColumns places() const { return {*climbed().general().layout, plan_}; }

  /// Adds a fit with the samples of the one in `samples`, on the consecutive groups from `first_group`.
  void add(Trials& trials, const JointBatch& samples, std::int64_t first_group,
           std::span<const double> point) const;
  /// Gives a named parameter of the last fit a value.
  void set_last(Trials& trials, int named, double value) const;
  /// The same for a point, whose formulas it brings up to date.
  void set(FitPoint& point, const JointBatch& samples, int named, double value) const;
  void apply_formulas(FitPoint& point, const JointBatch& samples) const;

  /// The log L of a fit that has found no maximum is NaN.
  JointResults climb(engine::Backend& backend, const Trials& trials, Detail detail = Detail::kNone) const;
  std::vector<double> score(engine::Backend& backend, const Trials& trials) const;

  FitPoint point_of(const JointResults& results, const JointBatch& batch, std::int64_t fit) const;
  /// A named parameter's entry in a block of the results, such as FitColumns::kValues.
  double named_entry(const JointResults& results, const JointBatch& batch, std::int64_t fit, int named,
                     int block) const;
  /// Of a climb with Detail::kErrors.
  std::string reason_of(const JointResults& results, const JointBatch& batch, std::int64_t fit) const;

 private:
  Refitter(model::JointModel model, std::optional<model::JointModel> held, const engine::FitPlan& plan);

  const model::JointModel& climbed() const { return held_ ? *held_ : model_; }
  void set_rows(std::span<double> values, std::span<const int> kinds, int named, double value) const;
  engine::Sets sets_of(const Trials& trials) const;

  model::JointModel model_;
  std::optional<model::JointModel> held_;
  engine::FitPlan plan_;
  std::optional<JointScorer> scorer_;
  std::optional<Climber> climber_;
};

/// Gives each guest the value of its host, if the fit has that sample.
void seat_guests(const model::JointModel& model, const JointBatch& samples, FitPoint& point);

/// The point of one of a Fitter's fits, whose model may have other guests. What that fit has left empty gets
/// a value from which a climb can start. `values(row)` gives a row's parameters.
FitPoint starting_point(const model::JointModel& model, const JointBatch& samples,
                        const std::function<std::vector<double>(std::int64_t row)>& values);

}  // namespace bellfit::inference
