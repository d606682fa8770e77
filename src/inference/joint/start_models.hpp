#pragma once

#include "engine/backend.hpp"
#include "model/joint/joint_model.hpp"

namespace bellfit::inference {

/// The ordinary models whose fits give a joint fit its starts.
struct StartModels {
  /// Two components that a sample alone cannot tell apart, although the samples share different things of
  /// them.
  struct Swap {
    int first = model::kNone;
    int second = model::kNone;
  };
  /// An ordinary model, and where a joint fit's models have its parameters, or kNone.
  struct Ordinary {
    engine::SharedLayout layout;
    std::vector<int> places;
  };

  /// The model must outlive these.
  explicit StartModels(const model::JointModel& joint);

  /// A kind's layout in which what the samples repeat is fixed. `values(group)` gives each of these groups
  /// the values of all common variables, or null if it is not to be fitted.
  engine::SharedLayout held_at(int kind, engine::Range groups,
                               const std::function<const double*(std::int64_t)>& values) const;
  /// The parameter that takes this one's place.
  int swapped(int parameter, Swap swap) const;

  const model::JointModel& joint;
  std::vector<Ordinary> apart;  ///< by kind
  Ordinary pooled;              ///< for all samples' events as one
  std::vector<Swap> swaps;
  /// By kind: whether a tie to another sample is missing from its model apart.
  std::vector<bool> leans_on_others;

 private:
  std::vector<engine::SharedLayout> held_;
};

}  // namespace bellfit::inference
