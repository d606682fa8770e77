#include "commands/files.hpp"

#include <algorithm>
#include <filesystem>

#include "bellfit/errors.hpp"
#include "inference/run/stage.hpp"
#include "options/parse_options.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit {

void remove_unfinished_outputs() noexcept { table::remove_unfinished_outputs(); }

std::string printable(std::string_view message) { return text::printable(message); }

namespace commands {

table::OnClosedPipe check_paths(const CommandOptions& common, std::vector<std::string> inputs,
                                std::vector<std::string> other_outputs) {
  if (std::ranges::count(inputs, "-") > 1)
    throw InputError("only one table can come from standard input; name a file for the other");
  inputs.insert(inputs.end(), common.protected_files.begin(), common.protected_files.end());
  std::erase(other_outputs, "");
  other_outputs.push_back(common.output.path.empty() ? "-" : common.output.path);
  std::ranges::for_each(other_outputs, table::is_parquet_output);  // which refuses one that cannot be written
  if (common.output.format && table::is_parquet_output(common.output.path))
    throw InputError("the name of -o asks for Parquet; leave out --format, or give the file another ending");
  table::refuse_overwriting(other_outputs, inputs);
  return other_outputs.size() > 1 ? table::OnClosedPipe::kDiscard : table::OnClosedPipe::kStop;
}

std::vector<std::string> inputs_of(const EventSelection& data, const ModelOptions& model) {
  std::vector<std::string> paths = table::paths_of(data);
  std::ranges::move(options::tables_named_by(model), std::back_inserter(paths));
  return paths;
}

inference::Session open_session(const EventSelection& data, const ModelOptions& model,
                                inference::WorkerPool pool, inference::HostEvents host_events,
                                table::SourceRows* source) {
  const model::Spec spec = options::parse_model(model, pool.observer());
  EventSelection selection = data;
  std::ranges::move(names_in_formulas(model), std::back_inserter(selection.covariates));
  Events events;
  {
    const auto starting = pool.start_gpus();
    inference::timed_stage(pool.observer(), "reading", [&] {
      events = table::read_events(selection, pool.threads(), pool.observer(), source);
    });
  }
  return {std::move(events), spec, std::move(pool), host_events};
}

void append_cells(std::span<const ColumnView> views, std::vector<table::Cells>& cells) {
  for (const ColumnView& view : views) {
    if (view.texts != nullptr) {
      cells.emplace_back(table::Texts{view.texts, view.index});
    } else {
      cells.emplace_back(table::Numbers{view.numbers});
    }
  }
}

void TableSink::write(std::int64_t rows, std::span<const ColumnView> columns) {
  std::vector<table::Cells> cells;
  append_cells(columns, cells);
  writer_->write(rows, cells);
}

std::optional<table::OutputFile> open_plot(const std::string& path) {
  if (path.empty()) return std::nullopt;
  const std::string extension = std::filesystem::path(path).extension();
  if (!extension.empty() && !text::equal_ignoring_case(extension, ".svg")) {
    throw InputError(fmt::format("--plot {}: plots are written as SVG; name the file FILE.svg", path));
  }
  return std::optional<table::OutputFile>(std::in_place, path, table::OnClosedPipe::kDiscard);
}

void check_picture(const PlotOptions& options, bool is_drawn) {
  if (!is_drawn && (options.log_y || options.bins > 0 || !options.title.empty() || !options.x_label.empty()))
    throw InputError("--log-y, --bins, --title and --x-label are for a picture; add --plot FILE.svg");
}

void FirstRows::start(const std::vector<std::string>& names) {
  rows_.start(names);
  if (next_ != nullptr) next_->start(names);
}

void FirstRows::write(std::int64_t rows, std::span<const ColumnView> columns) {
  const std::int64_t kept = std::min(rows, missing_);
  std::vector<ColumnView> first(columns.begin(), columns.end());
  for (ColumnView& view : first)
    view.texts != nullptr ? void(view.index = view.index.first(kept))
                          : void(view.numbers = view.numbers.first(kept));
  rows_.write(kept, first);
  missing_ -= kept;
  if (next_ != nullptr) next_->write(rows, columns);
}

void write_plot(table::OutputFile& file, std::string_view svg) {
  file.write(svg);
  file.close();
}

}  // namespace commands
}  // namespace bellfit
