#pragma once

#include <span>
#include <string>
#include <vector>

#include "bellfit/results.hpp"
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
  /// One for each count of a range.
  const std::vector<model::Model>& models() const { return models_; }
  /// The largest.
  const model::Model& model() const { return models_.back(); }

  const std::vector<std::string>& column_names() const { return events_.names; }
  std::int64_t group_count() const { return std::ssize(events_.group_starts) - 1; }
  double events_per_group() const;
  /// Where each of the groups begins, and where the last ends.
  std::span<const std::int64_t> starts_of(engine::Range groups) const {
    return std::span(events_.group_starts).subspan(groups.first, groups.count + 1);
  }
  bool began_on_gpu() const { return began_on_gpu_; }
  /// Needs HostEvents::kKeep, and events that did not begin on a GPU.
  GroupView events_of(std::int64_t group) const;

  const std::vector<std::string>& key_names() const { return events_.key_names; }
  const std::vector<TextColumn>& keys() const { return events_.keys; }
  /// The key columns of rows that belong to these groups.
  std::vector<ColumnView> key_views(std::span<const std::int64_t> groups) const;
  /// The names of a result that has these columns after the keys.
  std::vector<std::string> keyed(std::span<const std::string> names) const;

 private:
  void load(engine::Backend& backend, HostEvents host_events);
  void note_open_ends() const;

  Events events_;
  std::vector<model::Model> models_;
  WorkerPool pool_;
  bool began_on_gpu_ = false;
};

/// The label of a component that ends at the outermost events because the window is open, if there is one.
std::optional<std::string> open_ended_component(const model::Model& model);

}  // namespace bellfit::inference
