#pragma once

// The model of a joint fit is an ordinary model for each kind of sample. All have the same parameters in the
// same places, and differ in their rules. Those variables that several samples depend on are common: the
// shared ones, and each sample's own that a formula of another names. To that other it is a guest, a further
// parameter.

#include "model/joint/sample_keys.hpp"
#include "model/model.hpp"

namespace bellfit::model {

struct JointModel {
  SampleKeys keys;
  std::vector<int> kind_of_key{};
  std::vector<Model> kinds{};  ///< the general one, for the keys that no option names, is last
  /// For each kind, the model without its ties to other samples. Fits of the samples alone give the starts.
  std::vector<Model> apart{};
  std::vector<int> scanned{};  ///< the common variables that the names of a grid have become

  const Model& general() const { return kinds.back(); }
  int common_count() const { return static_cast<int>(general().common.size()); }
  /// Of any kind, which is how many Frame::constraint_shifts each sample gets.
  int most_constraints() const;
  /// The free parameters of a kind's samples that are no common variables.
  std::vector<int> own_parameters(int kind) const;
  /// The kind whose own parameter a common variable is, or kNone if it is shared.
  int host_of(int common) const;
  /// NAME if the parameter or derived quantity is the same in all samples, and otherwise NAME[key].
  std::string name_in(int key, int result) const;
};

/// With --efficiency the keys must have had their outcomes completed. Throws InputError.
JointModel make_joint_model(const Spec& spec, const Observables& observables, const SampleKeys& keys,
                            std::vector<Formula> derive = {}, std::span<const std::string> scanned = {});

/// The same with its scanned variables no longer variables, for refits whose starts give their values.
JointModel with_scanned_held(JointModel joint);

}  // namespace bellfit::model
