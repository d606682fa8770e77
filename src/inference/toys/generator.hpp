#pragma once

#include <optional>

#include "bellfit/simulation.hpp"
#include "inference/run/worker_pool.hpp"
#include "inference/toys/bin_drawer.hpp"
#include "model/joint/joint_model.hpp"

namespace bellfit::inference {

/// Plans the sets of a simulation, chunk by chunk. A set has one sample, unless they are split.
class Generator {
 public:
  /// Consecutive sets. Each sample of each is a group.
  struct Chunk {
    std::int64_t first_set = 0;
    std::vector<std::int64_t> starts{0};  ///< of the groups, and then the end
    std::int64_t first_event = 0;         ///< see engine::Simulation

    std::int64_t group_count() const { return std::ssize(starts) - 1; }
  };

  /// Throws InputError. The options must outlive the generator. A joint model gets the derived quantities.
  Generator(const SimulationOptions& options, const Observer& observer, std::vector<Formula> derive = {});

  /// Null unless the sets are split.
  const std::shared_ptr<const model::JointModel>& joint() const { return joint_; }
  /// With samples, the general kind.
  const model::Model& model() const { return joint_ ? joint_->general() : *model_; }
  int samples() const { return static_cast<int>(samples_.size()); }
  /// Of the samples, if the sets are split.
  TextColumn key_texts() const;
  const std::vector<double>& truth(int sample) const { return samples_[sample].truth; }
  double mean_events(int sample) const { return samples_[sample].mean_events; }
  std::int64_t sets() const { return options_.sets; }
  /// In a whole set.
  double mean_events() const;
  /// Its events, or its bins.
  double mean_rows() const;
  /// Makes a sample's toys draw the centres of another layout's constraints, about these values.
  void constrain_as(int sample, engine::SharedLayout fitted, std::vector<double> truth);
  /// Gives a back end what it needs to draw.
  void prepare(engine::Backend& backend) const;

  /// The next sets that the budget pays for, at least one; none after the last.
  std::optional<Chunk> next(const Cost& budget, const Cost& per_set);
  /// Replaces the back end's events. Toys also draw their constraints' centres, and name the layout that they
  /// fit, which a back end then need not change.
  void draw(engine::Backend& backend, const Chunk& chunk,
            const engine::SharedLayout& of_toys = nullptr) const;
  /// In place of `draw`, for histograms.
  Events draw_bins(const Chunk& chunk, int threads) const;
  /// The same for toys, into a back end. Returns the number of events in each group.
  std::vector<std::int64_t> load_bins(engine::Backend& backend, const Chunk& chunk, int threads) const;
  /// The constraints' centres; see model::draw_constraint_shifts.
  std::vector<double> constraint_shifts(std::int64_t set, int sample) const;

 private:
  struct Sample {
    const model::Model* model;
    std::vector<double> truth;
    double mean_events;
    engine::SharedLayout layout;  ///< the model's, with what a back end needs to draw from it
    std::shared_ptr<const BinDrawer> bins{};
    engine::SharedLayout fitted{};  ///< if that is another model's
    std::vector<double> fitted_truth{};

    const model::Layout& constrained() const { return fitted ? *fitted : *layout; }
  };

  void add_sample(const model::Model& model, std::vector<double> truth, const Observer& observer);
  engine::SharedLayout with_sampler(const Sample& sample, const Observer& observer) const;
  std::int64_t size_of(std::int64_t set, int sample) const;
  std::vector<double> all_constraint_shifts(const Chunk& chunk) const;

  const SimulationOptions& options_;
  std::optional<table::BinGrid> grid_;
  std::optional<model::Model> model_;
  std::shared_ptr<const model::JointModel> joint_;
  std::vector<Sample> samples_;
  bool are_alike_ = true;  ///< so that all samples are drawn at once
  std::int64_t next_set_ = 0;
};

}  // namespace bellfit::inference
