#include "select/grouping.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <functional>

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

/// `edges[bin]` for each group, where the bin changes every `stride` groups.
TextColumn edge_column(std::span<const double> edges, std::size_t stride, std::size_t groups) {
  std::vector<std::string> texts(edges.size());
  for (std::size_t bin = 0; bin < edges.size(); ++bin) text::append_number(texts[bin], edges[bin]);
  TextColumn column;
  for (std::size_t group = 0; group < groups; ++group) column.push_back(texts[group / stride % texts.size()]);
  return column;
}

}  // namespace

Grouping::Grouping(const Selection& selection, const ColumnNames& names, Quantities& quantities)
    : quantities_(quantities) {
  for (const std::string& name : selection.group_by) {
    const std::size_t column = names.find(name);
    keys_.push_back({column, quantities.text_of(column)});
    key_names_.push_back(names.output_name(name));
  }
  for (const Selection::Bins& bins : selection.bin_by) add_binning(bins, names, quantities);
  for (const std::string& name : key_names_) {
    if (std::ranges::count(key_names_, name) > 1) {
      throw InputError(
          fmt::format("--group-by and --bin-by give the key column {} twice", text::excerpt(name)));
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
  keys.cells = columns.size() == 1 ? columns[0] : &keys.joined;
  if (columns.size() > 1) {
    keys.joined = {};
    std::string key;
    for (std::size_t row = 0; row < rows.batch->rows; ++row) {
      key.clear();
      for (const TextColumn* column : columns) append_part(key, (*column)[row]);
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

std::vector<std::int64_t> Grouping::first_rows() const {
  std::vector<std::int64_t> rows;
  for (const std::int64_t row : first_rows_) rows.insert(rows.end(), bins_per_key_, row);
  return rows;
}

void Grouping::assign(const Rows& rows, const BatchKeys& keys, BatchGroups& groups) const {
  groups.runs.clear();
  std::size_t end = groups.first_row;
  std::size_t run = 0;
  for (const std::uint32_t row : rows.kept) {
    while (run + 1 < keys.runs.size() && keys.runs[run + 1].first_row <= row) ++run;
    std::size_t group = keys.runs.empty() ? 0 : keys.runs[run].id;
    for (const Binning& binning : binnings_) {
      const auto above = std::ranges::upper_bound(binning.edges, rows.values[binning.quantity][row]);
      group = group * binning.bins() + (above - binning.edges.begin() - 1);
    }
    if (groups.runs.empty() || groups.runs.back().group != group) groups.runs.emplace_back().group = group;
    groups.runs.back().end = ++end;
  }
}

std::vector<TextColumn> Grouping::split_keys(TextColumn keys) const {
  std::vector<TextColumn> columns(keys_.size());
  if (columns.size() == 1 && bins_per_key_ == 1) {
    columns[0] = std::move(keys);
    return columns;
  }
  for (std::size_t group = 0; group < keys.size() * bins_per_key_; ++group) {
    std::string_view key = keys[group / bins_per_key_];
    for (TextColumn& column : columns) column.push_back(columns.size() == 1 ? key : take_part(key));
  }
  return columns;
}

std::size_t Grouping::finish(Events& events) {
  const std::size_t groups = (keys_.empty() ? 1 : index_.size()) * bins_per_key_;
  if (!binnings_.empty()) check_bin_count(groups);
  events.key_names = key_names_;
  events.keys = split_keys(std::exchange(index_, {}).take_keys());
  std::size_t stride = bins_per_key_;
  for (const Binning& binning : binnings_) {
    stride /= binning.bins();
    events.keys.push_back(edge_column(std::span(binning.edges).first(binning.bins()), stride, groups));
    events.keys.push_back(edge_column(std::span(binning.edges).last(binning.bins()), stride, groups));
  }
  return groups;
}

}  // namespace bellfit::table
