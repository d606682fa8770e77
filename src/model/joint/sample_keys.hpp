#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace bellfit::model {

/// The different keys of the samples, numbered in order of first appearance.
class SampleKeys {
 public:
  /// Of the two samples of an efficiency.
  struct Outcomes {
    int pass;
    int fail;
  };

  /// `has_groups` is whether further keys divide the events, which an unknown key may be meant for.
  SampleKeys(std::string column, bool has_groups) : column_(std::move(column)), has_groups_(has_groups) {}

  int add(std::string_view key);
  const std::string& column() const { return column_; }
  int size() const { return static_cast<int>(keys_.size()); }
  const std::string& operator[](int number) const { return keys_[number]; }
  /// By its text, or else as a number or in any case. Throws InputError, which `context` starts.
  int find(std::string_view key, std::string_view context) const;

  /// Puts the passing key first if there is no key, or only one that means failing.
  void imply_passing();
  /// Adds the failing key if all probes pass. Throws InputError.
  void complete_outcomes();
  /// After that.
  Outcomes outcomes() const;

 private:
  std::string listed() const;

  std::string column_;
  bool has_groups_;
  std::vector<std::string> keys_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace bellfit::model
