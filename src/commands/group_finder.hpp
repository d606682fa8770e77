#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "inference/run/session.hpp"

namespace bellfit::commands {

/// Finds the group that a row of another table names by its keys.
class GroupFinder {
 public:
  /// The keys from `text_keys` on, but for a sample's, are edges of bins, which match as numbers.
  GroupFinder(const inference::Session& session, std::size_t text_keys);

  /// The group of each row. Throws InputError, naming `table`, if there is none.
  std::vector<std::int64_t> find(std::span<const TextColumn> keys, const std::string& table) const;

 private:
  std::string joined(std::span<const TextColumn> keys, std::size_t row) const;

  std::span<const std::string> names_;
  std::size_t text_keys_;
  std::size_t end_of_edges_;
  std::unordered_map<std::string, std::int64_t> groups_;
};

}  // namespace bellfit::commands
