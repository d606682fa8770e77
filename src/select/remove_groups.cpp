#include "select/remove_groups.hpp"

#include <algorithm>

namespace bellfit::table {

void remove_groups(const std::vector<bool>& is_removed, Events& events, std::span<Column* const> columns,
                   RowMap* map) {
  const std::vector<std::int64_t> old_starts = std::exchange(events.group_starts, {0});
  const std::vector<TextColumn> old_keys =
      std::exchange(events.keys, std::vector<TextColumn>(events.keys.size()));
  std::vector<std::int64_t> shifts;
  for (std::size_t group = 0; group < is_removed.size(); ++group) {
    const std::int64_t start = events.group_starts.back();
    shifts.push_back(old_starts[group] - start);
    if (is_removed[group]) continue;
    for (Column* column : columns)
      std::shift_left(column->data() + start, column->data() + old_starts[group + 1], shifts.back());
    for (std::size_t key = 0; key < old_keys.size(); ++key) events.keys[key].push_back(old_keys[key][group]);
    events.group_starts.push_back(old_starts[group + 1] - shifts.back());
  }
  for (Column* column : columns) column->resize(events.group_starts.back());
  if (map == nullptr) return;
  const std::vector<std::int64_t> old_rows = std::exchange(map->row_of_group, {});
  for (std::size_t group = 0; group < old_rows.size(); ++group) {
    if (!is_removed[group]) map->row_of_group.push_back(old_rows[group]);
  }
  for (std::int64_t& event : map->event_of_row) {
    if (event < 0) continue;
    const std::size_t group = std::ranges::upper_bound(old_starts, event) - old_starts.begin() - 1;
    event = is_removed[group] ? -1 : event - shifts[group];
  }
}

}  // namespace bellfit::table
