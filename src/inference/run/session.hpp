#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/results.hpp"
#include "inference/joint/joint_batch.hpp"
#include "inference/joint/sample_groups.hpp"
#include "inference/run/group_view.hpp"
#include "inference/run/worker_pool.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

/// Whether the events stay in host memory once the back ends have them. Goodness of fit and plots need them.
enum class HostEvents { kKeep, kRelease };

/// Events, their models, and the devices that hold them.
class Session {
 public:
  Session(Events events, const model::Spec& spec, WorkerPool pool, HostEvents host_events);
  /// For events on the pool's one GPU, which are checked and copied there at once.
  Session(const EventSpans& events, const model::Spec& spec, WorkerPool pool);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  WorkerPool& pool() { return pool_; }
  const Observer& observer() const { return pool_.observer(); }
  /// One for each count of a range, or for each kind of sample.
  const std::vector<model::Model>& models() const { return models_; }
  /// The largest, or the general kind.
  const model::Model& model() const { return models_.back(); }

  /// What the models were made from.
  const model::Spec& spec() const { return spec_; }
  model::Observables observables() const;

  /// Null unless the groups are the samples of joint fits.
  const SampleGroups* samples() const { return samples_ ? &*samples_ : nullptr; }
  /// These need samples. Derived quantities and the names of a grid may add common variables.
  std::shared_ptr<const model::JointModel> joint_model(std::vector<Formula> derive = {},
                                                       std::span<const std::string> scanned = {}) const;
  /// Adds one of the fits to a batch, with its numbers of rows as the sizes. An ordinary fit has one sample,
  /// whose key is 0.
  void add_fit(const model::JointModel& joint, std::int64_t fit, JointBatch& batch) const;
  /// The groups, of which the samples of a joint fit count as one.
  std::int64_t fit_count() const { return samples_ ? samples_->fit_count() : group_count(); }

  const std::vector<std::string>& column_names() const { return events_.names; }
  std::int64_t group_count() const { return std::ssize(events_.group_starts) - 1; }
  const std::string& weights_name() const { return events_.weights_name; }
  double events_per_group() const;
  double samples_per_fit() const { return samples_ ? samples_->samples_per_fit() : 1; }
  /// The groups of consecutive fits.
  engine::Range groups_of(engine::Range fits) const;
  /// Where each of the groups begins, and where the last ends.
  std::span<const std::int64_t> starts_of(engine::Range groups) const {
    return std::span(events_.group_starts).subspan(groups.first, groups.count + 1);
  }
  /// What a result gives as `events`, for each of the groups; or nothing, if that is their number of rows.
  std::span<const std::int64_t> events_in(engine::Range groups) const {
    return events_in_bins_.empty() ? std::span<const std::int64_t>()
                                   : std::span(events_in_bins_).subspan(groups.first, groups.count);
  }
  /// Whether the rows are bins that count events of weight 1, which were put into them here. Needs
  /// HostEvents::kKeep.
  bool has_binned_plain_events() const;
  bool began_on_gpu() const { return began_on_gpu_; }
  /// Needs HostEvents::kKeep, and events that did not begin on a GPU. It leaves out those that lack a value.
  GroupView events_of(std::int64_t group) const;

  const std::vector<std::string>& key_names() const { return events_.key_names; }
  /// Without that of the samples.
  std::span<const std::string> fit_key_names() const {
    return std::span(key_names()).first(key_names().size() - (samples_ ? 1 : 0));
  }
  const std::vector<TextColumn>& keys() const { return events_.keys; }
  /// The key columns of rows that belong to these groups.
  std::vector<ColumnView> key_views(std::span<const std::int64_t> groups) const;
  /// The names of a result that has these columns after the keys.
  std::vector<std::string> keyed(std::span<const std::string> names) const;

 private:
  void load(engine::Backend& backend, HostEvents host_events);
  void count_bins();
  void note_open_ends() const;

  Events events_;
  model::Measure measure_;
  std::vector<std::int64_t> events_in_bins_;
  model::Spec spec_;
  std::optional<SampleGroups> samples_;
  std::shared_ptr<const model::JointModel> joint_;
  std::vector<model::Model> models_;
  WorkerPool pool_;
  bool began_on_gpu_ = false;
};

/// The label of a component that ends at the outermost events because the window is open, if there is one.
std::optional<std::string> open_ended_component(const model::Model& model);

}  // namespace bellfit::inference
