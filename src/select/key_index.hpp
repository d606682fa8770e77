#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "bellfit/columns.hpp"

namespace bellfit::table {

/// Neighbouring rows with the same key.
struct KeyRun {
  static constexpr std::int64_t kUnknown = -1;

  std::uint32_t first_row = 0;
  std::uint64_t hash = 0;
  std::int64_t id = kUnknown;
};

/// Numbers distinct keys in order of first appearance. Most rows have a key that an earlier block brought,
/// and those are looked up in parallel; only the others wait their turn.
class KeyIndex {
 public:
  /// Finds the runs among `rows` of `keys`, and the ids of those already known. Safe from many threads.
  void look_up(const TextColumn& keys, std::span<const std::uint32_t> rows, std::vector<KeyRun>& runs) const;
  /// Gives the remaining runs their ids.
  void add_unknown(const TextColumn& keys, std::span<KeyRun> runs);

  std::size_t size() const { return keys_.size(); }
  /// In the order of their ids.
  TextColumn take_keys() && { return std::move(keys_); }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    std::int64_t id = KeyRun::kUnknown;
  };

  std::int64_t find_or_add(std::string_view key, std::uint64_t hash);
  void grow();
  /// The first slot from the hash's own that is empty or passes the test.
  template <typename Test>
  std::size_t probe(std::uint64_t hash, const Test& test) const;
  void prefetch_slot(std::span<const KeyRun> runs, std::size_t current) const;

  TextColumn keys_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);  ///< a power of two, at most half full
};

}  // namespace bellfit::table
