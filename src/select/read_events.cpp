#include "select/read_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "bellfit/sources.hpp"
#include "device/cpu_threads.hpp"
#include "read/joined_reader.hpp"
#include "read/totals_row.hpp"
#include "read/whole_table.hpp"
#include "select/selection_text.hpp"
#include "select/selector.hpp"
#include "text/messages.hpp"

namespace bellfit::table {
namespace {

/// Files as a selection's source. A batch is one of the reader's pieces.
class FileSource final : public Source {
 public:
  explicit FileSource(JoinedReader& reader) : reader_(reader) {}

  /// Hands the present file to the selector. `kept`, if given, gets its rows.
  void read_file(Selector& selector, const Observer& observer, SourceRows::File* kept) {
    const std::size_t first_event = selector.event_count();
    std::optional<std::string> complaint;
    while (!(pieces_ = reader_.next_pieces(selector.request())).empty()) {
      selector.add(batches());
      complaint = look_for_totals(selector);  // any block may turn out to be the last
      if (kept != nullptr)
        kept->blocks.push_back(reader_.file().pieces().join_pieces({{}, {}, /*keep_rows=*/true}));
    }
    if (complaint) throw InputError(*complaint);
    if (ends_with_sums(selector.values_from(first_event))) {
      observer.note(
          fmt::format("{}: the last event is the sum of all the others; if it is a row of totals, remove it",
                      reader_.file().label()));
    }
  }

  const std::vector<std::string>& names() const override { return reader_.names(); }
  std::string label() const override { return reader_.label(); }
  std::optional<std::size_t> try_find(std::string_view name) const override { return reader_.try_find(name); }
  std::string describe_absent(std::string_view name) const override { return reader_.describe_absent(name); }
  std::string describe(std::size_t column) const override { return reader_.describe(column); }
  bool holds_doubles(std::size_t column) const override { return reader_.holds_doubles(column); }

  std::string locate(const Batch& batch, std::size_t row) const override {
    return reader_.file().pieces().locate(pieces_[batch.number].row_starts[row]);
  }
  std::optional<std::string> spelling_of(const Batch& batch, std::size_t row,
                                         std::size_t column) const override {
    return reader_.file().pieces().cells_at(
        pieces_[batch.number].row_starts[row])[reader_.place_in_file(column)];
  }

 private:
  std::vector<Batch> batches() const {
    std::vector<Batch> batches;
    for (const Piece& piece : pieces_) {
      Batch batch{piece.rows(), {}, {}, {reader_.file().layout().syntax.decimal}, batches.size()};
      for (const std::vector<double>& column : piece.numbers) batch.numbers.push_back(column.data());
      for (const TextColumn& column : piece.texts) batch.texts.push_back(&column);
      batches.push_back(std::move(batch));
    }
    return batches;
  }

  std::optional<std::string> look_for_totals(const Selector& selector) const {
    std::vector<ClosingRow> rows;
    for (std::size_t i = pieces_.size(); i-- > 0;) {
      for (std::size_t row = pieces_[i].rows(); row-- > 0 && rows.size() < kClosingRows;)
        rows.push_back({pieces_[i].row_starts[row], std::ranges::binary_search(selector.kept_rows(i), row)});
    }
    std::vector<std::size_t> key_columns = selector.key_columns();
    for (std::size_t& column : key_columns) column = reader_.place_in_file(column);
    return find_labelled_totals(reader_.file(), rows, key_columns);
  }

  JoinedReader& reader_;
  std::span<const Piece> pieces_;
};

/// `choose` gives the selection once the header is known. `kept`, if given, is `map` too.
Events select_from_files(const TableSource& files, ReaderOptions options,
                         const std::function<Selection(const Source&)>& choose, int threads,
                         const Observer& observer, RowMap* map, SourceRows* kept) {
  options.keeps_rows = kept != nullptr;
  options.table = files.table;
  JoinedReader reader(files.table ? std::vector{kStreamLabel} : files.paths, files.dialect, threads, observer,
                      options);
  FileSource source(reader);
  Selector selector(source, choose(source), threads, map);
  do {
    if (kept != nullptr) kept->files.push_back({reader.file().layout().path, reader.file().names(), {}});
    source.read_file(selector, observer, kept != nullptr ? &kept->files.back() : nullptr);
  } while (reader.next_file());
  return selector.finish(observer);
}

}  // namespace

std::vector<std::string> paths_of(const EventSelection& selection) {
  std::vector<std::string> paths{selection.path};
  paths.insert(paths.end(), selection.further_paths.begin(), selection.further_paths.end());
  return paths;
}

Events read_events(const EventSelection& selection, int threads, const Observer& observer, SourceRows* source,
                   ReaderOptions options) {
  if (source != nullptr) *source = {};
  try {
    options.wanted_names = wanted_names(parse_selection(selection, nullptr));
    return select_from_files(
        {paths_of(selection), selection.dialect}, std::move(options),
        [&](const Source& own) { return parse_selection(selection, &own); }, threads, observer, source,
        source);
  } catch (const ExpressionError&) {
    throw;
  } catch (const InputError& error) {
    throw InputError(
        text::printable(error.what()));  // the option parsers quote options and headers as they are
  }
}

}  // namespace bellfit::table

bellfit::Events bellfit::select_from(const TableSource& source, const Selection& selection,
                                     const RunOptions& run, RowMap* rows) {
  table::check_source(source);
  if (rows != nullptr) *rows = {};
  return table::select_from_files(
      source, {.wanted_names = table::wanted_names(selection)},
      [&](const table::Source&) { return selection; },
      run.threads > 0 ? run.threads : device::default_threads(), run.observer, rows, nullptr);
}
