#include "select/grouping.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <unordered_map>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/number_text.hpp"

namespace bellfit::table {
namespace {

void check_bin_count(std::size_t bins) {
  constexpr std::size_t kMaxBins = 10'000'000;
  if (bins <= kMaxBins) return;
  throw InputError(
      fmt::format("--bin-by would make {} data sets, but the limit is {}; use fewer bins", bins, kMaxBins));
}

// A key of several columns has each part behind its length, so that ("a", "bc") differs from ("ab", "c").
void append_part(std::string& key, std::string_view part) {
  const auto size = static_cast<std::uint32_t>(part.size());
  key.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
}

std::string_view take_part(std::string_view& key) {
  std::uint32_t size = 0;
  std::memcpy(&size, key.data(), sizeof size);
  const std::string_view part = key.substr(sizeof size, size);
  key.remove_prefix(sizeof size + size);
  return part;
}

bool shows_text(const TextColumn& cells) {
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const std::string_view cell = cells[row];
    if (!spells_number(cell, '.') && !spells_number(cell, ',') && !is_missing(cell)) return true;
  }
  return false;
}

std::vector<std::string> edge_texts(std::span<const double> edges) {
  std::vector<std::string> texts(edges.size());
  for (std::size_t edge = 0; edge < edges.size(); ++edge) text::append_number(texts[edge], edges[edge]);
  return texts;
}

}  // namespace

Grouping::Grouping(const Selection& selection, const ColumnNames& names, Quantities& quantities)
    : quantities_(quantities), splits_(!selection.split_by.empty()) {
  const auto add_key = [&](const std::string& name) {
    const std::size_t column = names.find(name);
    keys_.push_back({column, quantities.text_of(column)});
    key_names_.push_back(names.output_name(name));
  };
  std::ranges::for_each(selection.group_by, add_key);
  for (const Selection::Bins& bins : selection.bin_by) add_binning(bins, names, quantities);
  if (splits_ && !names.try_find(selection.split_by)) {
    throw InputError(fmt::format("--split-by takes one column, which --define may make from others, but {}",
                                 names.describe_absent(selection.split_by)));
  }
  if (splits_) add_key(selection.split_by);
  for (const std::string& name : key_names_) {
    if (std::ranges::count(key_names_, name) > 1) {
      throw InputError(fmt::format(
          "{} give the key column {} twice",
          splits_ ? "--group-by, --bin-by and --split-by" : "--group-by and --bin-by", text::excerpt(name)));
    }
  }
}

void Grouping::add_binning(const Selection::Bins& bins, const ColumnNames& names, Quantities& quantities) {
  const std::string option =
      fmt::format("--bin-by {}={}", text::printable(bins.column), fmt::join(bins.edges, ","));
  if (bins.edges.size() < 2 ||
      std::ranges::adjacent_find(bins.edges, std::not_fn(std::less())) != bins.edges.end())
    throw InputError(fmt::format("{}: expected two or more edges in rising order", option));
  const std::size_t column = names.find(bins.column);
  binnings_.push_back({option, column, quantities.required(quantities.of_column(column)), bins.edges});
  bins_per_key_ *= binnings_.back().bins();
  check_bin_count(bins_per_key_);
  key_names_.push_back(names.output_name(bins.column) + "_lo");
  key_names_.push_back(names.output_name(bins.column) + "_hi");
}

void Grouping::look_up_keys(Rows& rows, BatchKeys& keys) const {
  if (keys_.empty()) return;
  std::vector<const TextColumn*> columns;
  keys.shows_text.clear();
  for (const Key& key : keys_) {
    columns.push_back(&quantities_.texts(key.slot, rows));
    keys.shows_text.push_back(key.holds_text || rows.batch->spelling.is_typed || shows_text(*columns.back()));
  }
  keys.cells = joins_keys() ? &keys.joined : columns[0];
  for (std::size_t i = 0; i < binnings_.size() && splits_; ++i)
    quantities_.values(binnings_[i].quantity, rows);
  if (joins_keys()) {
    keys.joined = {};
    std::string key;
    auto kept = rows.kept.begin();
    for (std::size_t row = 0; row < rows.batch->rows; ++row) {
      key.clear();
      for (const TextColumn* column : columns) append_part(key, (*column)[row]);
      if (has_bins_in_keys() && kept != rows.kept.end() && *kept == row) {
        const std::size_t bin = bin_of(rows, *kept++);
        key.append(reinterpret_cast<const char*>(&bin), sizeof bin);
      }
      keys.joined.push_back(key);
    }
  }
  index_.look_up(*keys.cells, rows.kept, keys.runs);
}

void Grouping::add_new_keys(std::int64_t first_row, BatchKeys& keys) {
  if (keys_.empty()) return;
  for (std::size_t key = 0; key < keys_.size(); ++key) keys_[key].holds_text |= keys.shows_text[key];
  index_.add_unknown(*keys.cells, keys.runs);
  for (auto run = keys.runs.begin(); first_rows_.size() < index_.size(); ++run) {
    if (run->id == std::ssize(first_rows_)) first_rows_.push_back(first_row + run->first_row);
  }
}

std::size_t Grouping::bin_of(const Rows& rows, std::size_t row) const {
  std::size_t bin = 0;
  for (const Binning& binning : binnings_) {
    const auto above = std::ranges::upper_bound(binning.edges, rows.values[binning.quantity][row]);
    if (above == binning.edges.begin() || above == binning.edges.end()) return bins_per_key_;
    bin = bin * binning.bins() + (above - binning.edges.begin() - 1);
  }
  return bin;
}

void Grouping::assign(const Rows& rows, const BatchKeys& keys, BatchGroups& groups) const {
  groups.runs.clear();
  std::size_t end = groups.first_row;
  std::size_t run = 0;
  for (const std::uint32_t row : rows.kept) {
    while (run + 1 < keys.runs.size() && keys.runs[run + 1].first_row <= row) ++run;
    std::size_t group = keys.runs.empty() ? 0 : keys.runs[run].id;
    if (!splits_ && !binnings_.empty()) group = group * bins_per_key_ + bin_of(rows, row);
    if (groups.runs.empty() || groups.runs.back().group != group) groups.runs.emplace_back().group = group;
    groups.runs.back().end = ++end;
  }
}

/// The index has numbered the samples in order of first appearance. This gathers those of each group and bin.
/// A bin without any gets one, so that it has a row in the result.
std::vector<Grouping::Place> Grouping::arrange_samples(const TextColumn& keys, GroupOrder& order) const {
  std::unordered_map<std::string_view, std::size_t> numbers;
  std::vector<std::vector<Place>> of_group;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    std::string_view rest = keys[key];
    for (std::size_t part = 0; part + 1 < keys_.size(); ++part) take_part(rest);
    const auto [entry, is_new] =
        numbers.try_emplace(keys[key].substr(0, keys[key].size() - rest.size()), of_group.size());
    if (is_new) of_group.emplace_back();
    take_part(rest);
    std::size_t bin = 0;
    if (has_bins_in_keys()) std::memcpy(&bin, rest.data(), sizeof bin);
    of_group[entry->second].push_back({key, bin});
  }
  if (!binnings_.empty()) check_bin_count(of_group.size() * bins_per_key_);
  std::vector<Place> places;
  std::vector<std::size_t> place_of_key(keys.size());
  for (std::vector<Place>& samples : of_group) {
    const std::size_t first_key = samples.front().key;
    std::ranges::stable_sort(samples, {}, &Place::bin);
    auto next = samples.begin();
    for (std::size_t bin = 0; bin < bins_per_key_; ++bin) {
      if (next == samples.end() || next->bin != bin) places.push_back({first_key, bin});
      for (; next != samples.end() && next->bin == bin; ++next) {
        place_of_key[next->key] = places.size();
        places.push_back(*next);
      }
    }
  }
  order.renumber(place_of_key);
  return places;
}

void Grouping::write_keys(const TextColumn& keys, std::size_t groups,
                          const std::function<Place(std::size_t)>& place_of, Events& events) {
  events.keys.resize(key_names_.size());
  const std::vector<std::int64_t> rows_of_keys = std::exchange(first_rows_, {});
  for (std::size_t group = 0; group < groups && !keys_.empty(); ++group) {
    const std::size_t key = place_of(group).key;
    std::string_view rest = keys[key];
    for (std::size_t part = 0; part < keys_.size(); ++part)
      events.keys[place_of_key(part)].push_back(joins_keys() ? take_part(rest) : rest);
    first_rows_.push_back(rows_of_keys[key]);
  }
  std::size_t column = keys_.size() - (splits_ ? 1 : 0);
  std::size_t stride = bins_per_key_;
  for (const Binning& binning : binnings_) {
    stride /= binning.bins();
    const std::vector<std::string> edges = edge_texts(binning.edges);
    for (std::size_t group = 0; group < groups; ++group) {
      const std::size_t bin = place_of(group).bin / stride % binning.bins();
      events.keys[column].push_back(edges[bin]);
      events.keys[column + 1].push_back(edges[bin + 1]);
    }
    column += 2;
  }
}

std::size_t Grouping::finish(Events& events, GroupOrder& order) {
  TextColumn keys = std::exchange(index_, {}).take_keys();
  events.key_names = key_names_;
  events.has_samples = splits_;
  if (key_names_.size() == 1) return events.keys.emplace_back(std::move(keys)).size();
  if (splits_) {
    const std::vector<Place> places = arrange_samples(keys, order);
    write_keys(
        keys, places.size(), [&](std::size_t group) { return places[group]; }, events);
    return places.size();
  }
  const std::size_t groups = (keys_.empty() ? 1 : keys.size()) * bins_per_key_;
  if (!binnings_.empty()) check_bin_count(groups);
  write_keys(
      keys, groups,
      [&](std::size_t group) {
        return Place{group / bins_per_key_, group % bins_per_key_};
      },
      events);
  return groups;
}

}  // namespace bellfit::table
