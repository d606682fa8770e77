#include <fmt/format.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "commands/files.hpp"
#include "commands/parameter_columns.hpp"
#include "inference/toys/truth.hpp"
#include "options/parse_options.hpp"
#include "plot/pull_plot.hpp"
#include "select/error_names.hpp"
#include "select/region.hpp"
#include "select/selection_text.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit {
namespace {

ErrorPool read_error_pool(const SimulateCommand& command, std::span<const std::string> observed,
                          const inference::WorkerPool& readers) {
  EventSelection selection;
  selection.path = command.errors_from;
  selection.correlations = command.correlations;
  selection.dialect = command.dialect;
  selection.covariates = names_in_formulas(command.options.model);
  if (command.errors_from.empty() || (command.errors.empty() && selection.covariates.empty())) {
    throw InputError(
        "simulated events take their errors from a table; give both --errors-from FILE and its --errors "
        "columns");
  }
  std::erase_if(selection.covariates,
                [&](const std::string& name) { return std::ranges::count(observed, name) > 0; });
  // The reader wants observed columns, so zeros stand in for them.
  selection.define = {"`no value`=0"};
  const std::vector<std::string> errors = table::assign_errors(command.errors, observed);
  for (std::size_t c = 0; c < observed.size(); ++c) {
    selection.columns.push_back(fmt::format("column {}=no value", c + 1));
    if (!errors.empty() && !errors[c].empty())
      selection.errors.push_back(fmt::format("column {}={}", c + 1, errors[c]));
  }
  Events rows = table::read_events(selection, readers.threads(), readers.observer());
  ErrorPool pool{std::move(rows.errors), std::move(rows.correlations), errors,
                 rows.covariate_names,   std::move(rows.covariates),   rows.has_errors};
  std::erase(pool.names, "");
  pool.names.insert(pool.names.end(), command.correlations.begin(), command.correlations.end());
  return pool;
}

/// The parameters in a table of one row. Empty cells are left out, and so are those that a formula gives.
std::vector<NamedValue> read_true_row(const SimulateCommand& command, const model::Model& model,
                                      const inference::WorkerPool& readers) {
  const TableDialect dialect =
      commands::dialect_of_parameters(command.true_from, command.dialect, model.visible_names());
  table::Reader reader(command.true_from, dialect, readers.threads(), readers.observer(),
                       {.wanted_names = model.visible_names()});
  table::Request request;
  std::vector<std::string> names;
  for (const int parameter : model.visible) {
    const std::string& name = model.parameter_names[parameter];
    const auto column = model.rules[parameter].formula ? std::nullopt : reader.try_find(name);
    if (!column) continue;
    request.numbers.push_back(*column);
    names.push_back(name);
  }
  const std::size_t known = names.size();
  const std::vector<std::string> own = model.visible_names();
  for (std::size_t column = 0; column < reader.names().size(); ++column) {
    const std::string& name = reader.names()[column];
    if (std::ranges::count(request.numbers, column) + std::ranges::count(own, name) > 0 ||
        !commands::holds_a_parameter(reader.names(), column))
      continue;
    request.numbers.push_back(column);
    names.push_back(name);
  }
  for (std::size_t place = 0; place < names.size(); ++place)
    request.may_be_infinite.push_back(place);  // The model decides.
  if (const auto status = reader.try_find("status")) request.texts.push_back(*status);
  const std::optional<table::Block> block = reader.next(request);
  if (!block || block->rows > 1 || reader.next(request)) {
    throw InputError(
        fmt::format("--true-from {}: the table has {}; keep just the one that holds the true values",
                    command.true_from, block ? "several rows" : "no row"));
  }
  if (!block->texts.empty() && (block->texts[0][0] == "singular" || block->texts[0][0] == "not_converged")) {
    readers.observer().note(
        fmt::format("--true-from {}: that fit is {}, so its values show only where the search stopped",
                    command.true_from, block->texts[0][0]));
  }
  std::vector<NamedValue> truth;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::isnan(block->numbers[i][0])) continue;
    if (i >= known) {
      throw InputError(
          fmt::format("--true-from {}: it has a value for {}, which this model lacks. Give the --model and "
                      "--extended of that fit, or empty the cell",
                      command.true_from, text::printable(names[i])));
    }
    truth.push_back({names[i], block->numbers[i][0]});
  }
  return truth;
}

/// The command's options with what its files and texts add.
SimulationOptions gather_options(const SimulateCommand& command, const inference::WorkerPool& readers) {
  SimulationOptions options = command.options;
  for (std::string& name : options.columns) {
    // "x=Header text" is how the fit that gave the true values may have named its column.
    name = std::string(text::trim(std::string_view(name).substr(0, name.find('='))));
  }
  const table::Region region(table::parse_ranges("--window", command.windows),
                             table::parse_ranges("--exclude", command.exclude), options.columns);
  if (!command.windows.empty()) options.window = region.window;
  if (!command.exclude.empty()) options.excluded = region.excluded;
  if (!command.errors_from.empty() || !command.errors.empty() || !command.correlations.empty()) {
    options.error_pool = read_error_pool(command, options.columns, readers);
  }
  if (!command.true_from.empty()) {
    const std::vector<NamedValue> row = read_true_row(command, inference::model_to_draw(options), readers);
    options.true_values.insert(options.true_values.begin(), row.begin(), row.end());
  }
  return options;
}

std::vector<std::string> files_read_by(const SimulateCommand& command) {
  std::vector<std::string> paths = options::tables_named_by(command.options.model);
  paths.insert(paths.end(), {command.true_from, command.errors_from});
  return paths;
}

/// Those of the quantities that toys give a pull for.
std::vector<std::string> pulled_names(const SimulationOptions& options, const FitOptions& fit) {
  std::vector<std::string> names = inference::model_to_draw(options).visible_names();
  for (const Formula& derived : options::parse_derived(fit)) names.push_back(derived.name);
  return names;
}

/// Draws the pulls, which come just before the last column of the toys' rows, and hands the rows on.
class PullCollector final : public Sink {
 public:
  PullCollector(std::span<const std::string> parameters, Sink* next)
      : picture_({parameters.begin(), parameters.end()}), parameters_(parameters.size()), next_(next) {}

  void start(const std::vector<std::string>& names) override {
    if (next_ != nullptr) next_->start(names);
  }
  void write(std::int64_t rows, std::span<const ColumnView> columns) override {
    for (std::size_t p = 0; p < parameters_; ++p)
      picture_.add(static_cast<int>(p), columns.last(parameters_ + 1)[p].numbers);
    if (next_ != nullptr) next_->write(rows, columns);
  }
  std::string svg() const { return picture_.svg(); }

 private:
  plot::PullPlot picture_;
  std::size_t parameters_;
  Sink* next_;
};

}  // namespace

void run_simulate(const SimulateCommand& command, const CommandOptions& common) {
  commands::check_paths(common, files_read_by(command), {});
  const inference::WorkerPool readers(common.run);
  commands::TableSink rows(common.output, readers.threads());
  simulate(gather_options(command, readers), common.run, rows);
  rows.finish();
}

FitSummary run_toys(const ToysCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe =
      commands::check_paths(common, files_read_by(command.simulation), {command.plot});
  const inference::WorkerPool readers(common.run);
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  const SimulationOptions options = gather_options(command.simulation, readers);
  commands::TableSink output(common.output, readers.threads(), on_closed_pipe);
  Sink* rows = command.summary ? nullptr : &output;
  std::optional<PullCollector> pulls;
  if (plot_file) rows = &pulls.emplace(pulled_names(options, command.options), rows);

  const FitSummary summary =
      toys(options, command.options, common.run, rows, command.summary ? &output : nullptr);
  if (plot_file) commands::write_plot(*plot_file, pulls->svg());
  output.finish();
  if (plot_file) plot_file->commit();
  return summary;
}

}  // namespace bellfit
