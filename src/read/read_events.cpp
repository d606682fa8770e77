#include "read/read_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "device/huge_pages.hpp"
#include "device/parallel.hpp"
#include "read/totals_row.hpp"
#include "select/group_order.hpp"
#include "select/remove_groups.hpp"
#include "select/row_filter.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

std::vector<std::string> wanted_names(const EventSelection& selection) {
  std::vector<std::string> names = selection.group_by;
  for (const std::string& entry : selection.columns) names.emplace_back(header_in(entry));
  for (const std::string& cut : selection.where) names.emplace_back(column_in_cut(cut));
  names.insert(names.end(), selection.errors.begin(), selection.errors.end());
  for (const std::string& bins : selection.bin_by) names.push_back(bins.substr(0, bins.rfind('=')));
  names.insert(names.end(), {selection.counts, selection.weights});
  std::erase(names, "");
  return names;
}

/// A window may also name its column by the header or as "@3".
std::vector<Interval> read_windows(std::vector<std::string> windows, const ColumnNames& names) {
  for (std::string& window : windows) {
    const std::size_t sign = window.rfind('=');
    const std::string_view name = text::trim(std::string_view(window).substr(0, sign));
    if (sign == std::string::npos || std::ranges::count(names.observed_names(), name) > 0) continue;
    const auto column = names.try_find(name);
    if (const auto observed = column ? names.observed_name(*column) : std::nullopt)
      window.replace(0, sign, *observed);
  }
  return parse_windows(windows, names.observed_names());
}

class EventCollector {
 public:
  EventCollector(const EventSelection& selection, JoinedReader& reader, int threads, SourceRows* source)
      : reader_(reader),
        threads_(threads),
        source_(source),
        names_(reader, selection.columns),
        window_(read_windows(selection.windows, names_)),
        event_columns_(selection, reader, names_, request_),
        grouping_(selection, names_, request_),
        filter_(selection, reader, names_, event_columns_, grouping_, window_, request_),
        columns_(event_columns_.create_in(events_)),
        order_(threads) {
    if (source_ != nullptr) *source_ = {};
  }

  Events collect(const Observer& observer) {
    do {
      collect_file(observer);
    } while (reader_.next_file());
    filter_.report(observer);
    resize_columns(size_);
    arrange_groups();
    for (std::size_t key = 0; key < grouping_.key_columns().size(); ++key) {
      if (!grouping_.holds_text(key)) remove_na_groups(key, observer);
    }
    events_.names = names_.observed_names();
    events_.window = window_;
    return std::move(events_);
  }

 private:
  /// What becomes of one piece.
  struct alignas(64) Choice {  // neighbours are written by different threads
    Survivors survivors;
    PieceKeys keys;
    std::size_t first_event = 0;
  };

  void collect_file(const Observer& observer) {
    const Reader& file = reader_.file();
    const std::size_t first_event = size_;
    if (source_ != nullptr) source_->files.push_back({file.layout().path, file.names(), {}});
    for (auto pieces = reader_.next_pieces(request_); !pieces.empty();
         pieces = reader_.next_pieces(request_)) {
      choose_rows(pieces);
      append_events(pieces);
      look_for_totals(pieces);
      if (source_ != nullptr) keep_source(pieces);
    }
    if (totals_complaint_) throw InputError(*totals_complaint_);
    std::vector<std::span<const double>> values;
    for (const Column& column : events_.values)
      values.emplace_back(column.begin() + first_event, size_ - first_event);
    if (ends_with_sums(values)) {
      observer.note(
          fmt::format("{}: the last event is the sum of all the others; if it is a row of totals, remove it",
                      file.label()));
    }
  }

  /// Among keys that are numbers, NA is a missing cell.
  void remove_na_groups(std::size_t key, const Observer& observer) {
    std::vector<bool> is_removed(events_.keys[key].size());
    for (std::size_t group = 0; group < is_removed.size(); ++group)
      is_removed[group] = is_na(events_.keys[key][group]);
    if (std::ranges::count(is_removed, true) == 0) return;
    const std::int64_t before = events_.group_starts.back();
    remove_groups(is_removed, events_, columns_,
                  source_ != nullptr ? source_->event_of_row : std::span<std::int64_t>());
    filter_.report_missing(before - events_.group_starts.back(), grouping_.key_columns()[key], observer);
  }

  void choose_rows(std::span<const Piece> pieces) {
    choices_.resize(std::max(choices_.size(), pieces.size()));
    device::parallel_for(pieces.size(), threads_, [&](std::size_t i) {
      Survivors& survivors = choices_[i].survivors;
      filter_.keep_group_members(pieces[i], survivors);
      grouping_.look_up_keys(pieces[i], survivors.rows, choices_[i].keys);
      filter_.keep_events(pieces[i], survivors);
      event_columns_.check(pieces[i], survivors.rows);
    });
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      filter_.count(pieces[i], choices_[i].survivors);
      grouping_.add_new_keys(pieces[i], choices_[i].keys);
      choices_[i].first_event = size_;
      size_ += choices_[i].survivors.rows.size();
    }
  }

  void append_events(std::span<const Piece> pieces) {
    if (size_ > columns_[0]->size()) resize_columns(size_ + size_ / 2);
    groups_.resize(pieces.size());
    device::parallel_for(pieces.size(), threads_, [&](std::size_t i) {
      const Choice& choice = choices_[i];
      for (std::size_t column = 0; column < columns_.size(); ++column) {
        const std::vector<double>& values = pieces[i].numbers[event_columns_.slots()[column]];
        double* event = columns_[column]->data() + choice.first_event;
        for (const std::uint32_t row : choice.survivors.rows) *event++ = values[row];
      }
      if (grouping_.is_trivial()) return;
      groups_[i].first_row = choice.first_event;
      grouping_.assign(pieces[i], choice.keys, choice.survivors.rows, groups_[i]);
    });
    order_.append(groups_, size_);
  }

  void resize_columns(std::size_t size) {
    for (Column* column : columns_) device::resize_with_huge_pages(*column, size);
  }

  /// Any block may turn out to be the last.
  void look_for_totals(std::span<const Piece> pieces) {
    std::vector<ClosingRow> rows;
    for (std::size_t i = pieces.size(); i-- > 0;) {
      for (std::size_t row = pieces[i].rows(); row-- > 0 && rows.size() < kClosingRows;) {
        rows.push_back(
            {pieces[i].row_starts[row], std::ranges::binary_search(choices_[i].survivors.rows, row)});
      }
    }
    std::vector<std::size_t> key_columns;
    for (const std::size_t column : grouping_.key_columns())
      key_columns.push_back(reader_.place_in_file(column));
    totals_complaint_ = find_labelled_totals(reader_.file(), rows, key_columns);
  }

  void keep_source(std::span<const Piece> pieces) {
    source_->files.back().blocks.push_back(reader_.file().join_pieces({{}, {}, /*keep_rows=*/true}));
    std::vector<std::int64_t>& event_of_row = source_->event_of_row;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const std::size_t first_row = event_of_row.size();
      event_of_row.resize(first_row + pieces[i].rows(), -1);
      auto event = static_cast<std::int64_t>(choices_[i].first_event);
      for (const std::uint32_t row : choices_[i].survivors.rows) event_of_row[first_row + row] = event++;
    }
  }

  void arrange_groups() {
    if (grouping_.is_trivial()) {
      events_.group_starts = {0, static_cast<std::int64_t>(size_)};
      return;
    }
    choices_.clear();
    groups_.clear();
    const std::size_t groups = grouping_.finish(events_);
    events_.group_starts = order_.sort(groups, columns_);
    if (source_ == nullptr) return;
    for (std::int64_t& event : source_->event_of_row) {
      if (event >= 0) event = order_.place_of(event);
    }
  }

  JoinedReader& reader_;
  int threads_;
  SourceRows* source_;
  Request request_;
  ColumnNames names_;
  std::vector<Interval> window_;
  EventColumns event_columns_;
  Grouping grouping_;
  RowFilter filter_;
  Events events_;
  std::vector<Column*> columns_;  ///< in events_, with room to spare until the end
  GroupOrder order_;
  std::size_t size_ = 0;
  std::vector<Choice> choices_;
  std::vector<PieceGroups> groups_;
  std::optional<std::string> totals_complaint_;
};

}  // namespace

std::vector<std::string> paths_of(const EventSelection& selection) {
  std::vector<std::string> paths{selection.path};
  paths.insert(paths.end(), selection.further_paths.begin(), selection.further_paths.end());
  return paths;
}

Events read_events(const EventSelection& selection, int threads, const Observer& observer, SourceRows* source,
                   ReaderOptions options) {
  options.wanted_names = wanted_names(selection);
  JoinedReader reader(paths_of(selection), selection.dialect, threads, observer, options);
  try {
    return EventCollector(selection, reader, threads, source).collect(observer);
  } catch (const InputError& error) {
    throw InputError(
        text::printable(error.what()));  // the option parsers quote options and headers as they are
  }
}

}  // namespace bellfit::table
