#pragma once

// From the options of a joint fit to those of each kind of sample, which have no keys left in them.

#include <set>

#include "model/joint/sample_keys.hpp"
#include "model/model.hpp"

namespace bellfit::model {

/// A parameter of one sample that the others know by the name NAME[key].
struct Guest {
  std::string name;
  int kind;                 ///< of its host
  std::string host;         ///< the parameter's name there
  bool is_formula = false;  ///< which is there only for its limits
};

/// Each key that an option names is a kind of its own, and all other keys are one more: the last, general
/// kind.
class SampleOptions {
 public:
  /// `named` are further names that may have keys. Throws InputError.
  SampleOptions(const Spec& spec, const Observables& observables, const SampleKeys& keys,
                std::vector<Formula> derive, std::span<const std::string> named);

  int kind_count() const { return static_cast<int>(kind_keys_.size()) + 1; }
  int general() const { return kind_count() - 1; }
  int kind_of(int key) const;
  /// Its model without the ties to other samples, not yet lowered.
  const Model& apart(int kind) const { return apart_[kind]; }
  /// Whether no option but a formula's text tells it from the general kind.
  bool is_like_general(int kind) const { return !has_own_options_[kind]; }
  bool is_shared(const std::string& parameter) const { return shared_.contains(parameter); }
  /// Whether the parameter has a tie of its own in that kind.
  bool has_keyed_tie(int kind, const std::string& parameter) const;

  const std::vector<Guest>& guests() const { return guests_; }
  /// With the guests as further parameters.
  Spec spec_of(int kind) const;
  const std::vector<Formula>& derived_of(int kind) const { return derived_[kind]; }
  /// What the general kind calls the common variable that one of `named` has become.
  const std::vector<std::string>& named_commons() const { return named_commons_; }

 private:
  class Rewriter;

  std::optional<int> key_in_name(std::string_view name, std::string_view context) const;
  void find_kinds(std::span<const std::string> named);
  void add_kind(int key);
  template <class Entry>
  std::vector<Entry> entries_for(int kind, std::string_view option, const std::vector<Entry>& entries);
  void make_apart(int kind);
  void find_shared(std::span<const std::string> named);
  void refuse_keys_on_shared() const;
  void add_efficiency();
  void refuse_options_on_efficiency(std::span<const std::string> scanned) const;
  void rewrite_formulas(std::span<const std::string> named);
  void add_walls();

  Spec spec_;
  const Observables& observables_;
  const SampleKeys& keys_;
  std::vector<Formula> derive_;
  Model bare_;  ///< with no settings, for its names
  std::vector<int> kind_keys_;
  std::vector<ModelSettings> settings_;  ///< by kind; their ties' texts still have keys
  std::vector<bool> has_own_options_;
  std::vector<Model> apart_;
  std::set<std::string> shared_;
  std::vector<Guest> guests_;
  std::vector<std::vector<Formula>> ties_, derived_;  ///< by kind, without keys
  std::vector<std::string> named_commons_;
};

}  // namespace bellfit::model
