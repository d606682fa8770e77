#include "select/grouping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/number_text.hpp"
#include "text/option_text.hpp"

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

std::vector<double> parse_edges(std::string_view list, std::string_view context) {
  std::vector<double> edges;
  for (const std::string_view edge : text::split(list, ','))
    edges.push_back(text::parse_number(edge, context));
  if (edges.size() < 2 || std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end()) {
    throw InputError(fmt::format("{}: expected two or more edges in rising order", context));
  }
  return edges;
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

Grouping::Grouping(const EventSelection& selection, const ColumnNames& names, Request& request) {
  for (const std::string& name : selection.group_by) {
    key_columns_.push_back(names.find(name));
    key_slots_.push_back(slot_of(key_columns_.back(), request.texts));
    holds_text_.push_back(false);
    key_names_.push_back(names.output_name(name));
  }
  for (const std::string& option : selection.bin_by) add_binning(option, names, request);
  for (const std::string& name : key_names_) {
    if (std::ranges::count(key_names_, name) > 1) {
      throw InputError(
          fmt::format("--group-by and --bin-by give the key column {} twice", text::excerpt(name)));
    }
  }
}

void Grouping::add_binning(std::string_view option, const ColumnNames& names, Request& request) {
  const std::string context = "--bin-by " + text::printable(option);
  const text::Assignment parts = text::parse_assignment(option, "COLUMN=EDGE,EDGE,...", context);
  binnings_.push_back(
      {context, slot_of(names.find(parts.name), request.numbers), parse_edges(parts.value, context)});
  bins_per_key_ *= binnings_.back().bins();
  check_bin_count(bins_per_key_);
  key_names_.push_back(names.output_name(parts.name) + "_lo");
  key_names_.push_back(names.output_name(parts.name) + "_hi");
}

const TextColumn& Grouping::keys_of(const Piece& piece, const PieceKeys& keys) const {
  return key_slots_.size() == 1 ? piece.texts[key_slots_[0]] : keys.joined;
}

void Grouping::look_up_keys(const Piece& piece, std::span<const std::uint32_t> rows, PieceKeys& keys) const {
  if (key_slots_.empty()) return;
  keys.shows_text.resize(key_slots_.size());
  for (std::size_t key = 0; key < key_slots_.size(); ++key)
    keys.shows_text[key] = holds_text_[key] || shows_text(piece.texts[key_slots_[key]]);
  if (key_slots_.size() > 1) {
    keys.joined = {};
    std::string key;
    for (std::size_t row = 0; row < piece.rows(); ++row) {
      key.clear();
      for (const std::size_t slot : key_slots_) append_part(key, piece.texts[slot][row]);
      keys.joined.push_back(key);
    }
  }
  index_.look_up(keys_of(piece, keys), rows, keys.runs);
}

void Grouping::add_new_keys(const Piece& piece, PieceKeys& keys) {
  for (std::size_t key = 0; key < holds_text_.size(); ++key)
    holds_text_[key] = holds_text_[key] || keys.shows_text[key];
  index_.add_unknown(keys_of(piece, keys), keys.runs);
}

void Grouping::assign(const Piece& piece, const PieceKeys& keys, std::span<const std::uint32_t> rows,
                      PieceGroups& groups) const {
  groups.runs.clear();
  std::size_t end = groups.first_row;
  std::size_t run = 0;
  for (const std::uint32_t row : rows) {
    while (run + 1 < keys.runs.size() && keys.runs[run + 1].first_row <= row) ++run;
    std::size_t group = keys.runs.empty() ? 0 : keys.runs[run].id;
    for (const Binning& binning : binnings_) {
      const auto above = std::ranges::upper_bound(binning.edges, piece.numbers[binning.slot][row]);
      group = group * binning.bins() + (above - binning.edges.begin() - 1);
    }
    if (groups.runs.empty() || groups.runs.back().group != group) groups.runs.emplace_back().group = group;
    groups.runs.back().end = ++end;
  }
}

std::vector<TextColumn> Grouping::split_keys(TextColumn keys) const {
  std::vector<TextColumn> columns(key_slots_.size());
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
  const std::size_t groups = (key_slots_.empty() ? 1 : index_.size()) * bins_per_key_;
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
