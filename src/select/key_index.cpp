#include "select/key_index.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "device/huge_pages.hpp"

namespace bellfit::table {
namespace {

// A million keys do not fit the cache, so each step asks for memory this many keys before it needs it.
constexpr std::size_t kLookAhead = 32;

/// Takes the id from each run whose key merely has the same hash as the known one.
void confirm(const TextColumn& known, const TextColumn& keys, std::span<KeyRun> runs) {
  std::array<std::string_view, kLookAhead> candidates;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].id != KeyRun::kUnknown) candidates[i] = known[runs[i].id];
    __builtin_prefetch(candidates[i].data());
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (candidates[i] != keys[runs[i].first_row]) runs[i].id = KeyRun::kUnknown;
  }
}

}  // namespace

template <typename Test>
std::size_t KeyIndex::probe(std::uint64_t hash, const Test& test) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t position = hash & mask;
  while (slots_[position].id != KeyRun::kUnknown && !test(slots_[position])) position = (position + 1) & mask;
  return position;
}

void KeyIndex::prefetch_slot(std::span<const KeyRun> runs, std::size_t current) const {
  const KeyRun& later = runs[std::min(current + kLookAhead, runs.size() - 1)];
  if (later.id == KeyRun::kUnknown) __builtin_prefetch(&slots_[later.hash & (slots_.size() - 1)]);
}

void KeyIndex::look_up(const TextColumn& keys, std::span<const std::uint32_t> rows,
                       std::vector<KeyRun>& runs) const {
  runs.clear();
  for (const std::uint32_t row : rows) {
    if (runs.empty() || keys[row] != keys[runs.back().first_row]) {
      runs.push_back({row, std::hash<std::string_view>()(keys[row])});
    }
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    prefetch_slot(runs, i);
    const std::uint64_t hash = runs[i].hash;
    runs[i].id = slots_[probe(hash, [&](const Slot& slot) { return slot.hash == hash; })].id;
  }
  for (std::size_t i = 0; i < runs.size(); i += kLookAhead) {
    confirm(keys_, keys, std::span(runs).subspan(i, std::min(kLookAhead, runs.size() - i)));
  }
}

void KeyIndex::add_unknown(const TextColumn& keys, std::span<KeyRun> runs) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    prefetch_slot(runs, i);
    if (runs[i].id == KeyRun::kUnknown) runs[i].id = find_or_add(keys[runs[i].first_row], runs[i].hash);
  }
}

std::int64_t KeyIndex::find_or_add(std::string_view key, std::uint64_t hash) {
  if (2 * keys_.size() >= slots_.size()) grow();
  Slot& found =
      slots_[probe(hash, [&](const Slot& slot) { return slot.hash == hash && keys_[slot.id] == key; })];
  if (found.id == KeyRun::kUnknown) {
    found = {hash, static_cast<std::int64_t>(keys_.size())};
    keys_.push_back(key);
  }
  return found.id;
}

void KeyIndex::grow() {
  std::vector<Slot> larger;
  larger.reserve(2 * slots_.size());
  device::prefer_huge_pages(larger.data(), larger.capacity() * sizeof(Slot));
  larger.resize(2 * slots_.size());
  for (const Slot& old : std::exchange(slots_, std::move(larger))) {
    if (old.id != KeyRun::kUnknown) slots_[probe(old.hash, [](const Slot&) { return false; })] = old;
  }
}

}  // namespace bellfit::table
