#include <fmt/format.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "commands/files.hpp"
#include "commands/true_from.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/truth.hpp"
#include "options/parse_options.hpp"
#include "plot/pull_plot.hpp"
#include "select/bin_options.hpp"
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
  ModelOptions model = command.options.model;
  selection.covariates = names_in_formulas(model);
  model.model = command.options.true_model;
  if (!model.model.empty())
    std::ranges::move(names_in_formulas(model), std::back_inserter(selection.covariates));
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

/// "COLUMN", "COLUMN=A,B" or "COLUMN=1..N".
void read_split(const std::string& option, SimulationOptions& options) {
  constexpr double kMostSamples = 1e7;
  const std::size_t sign = option.find('=');
  options.split_by = text::trim(std::string_view(option).substr(0, sign));
  if (options.split_by.empty())
    throw InputError(fmt::format("--split-by {}: expected COLUMN=A,B or COLUMN=1..N", option));
  if (sign == std::string::npos) return;
  options.samples.clear();
  for (const std::string_view key : text::split(std::string_view(option).substr(sign + 1), ',')) {
    const std::size_t dots = key.find("..");
    const auto first = text::to_number(key.substr(0, dots));
    const auto last = dots != std::string_view::npos ? text::to_number(key.substr(dots + 2)) : std::nullopt;
    if (!first || !last) {
      options.samples.emplace_back(key);
      continue;
    }
    if (*first != std::floor(*first) || *last != std::floor(*last) || *last < *first ||
        std::max(-*first, *last) > kMostSamples)
      throw InputError(fmt::format("--split-by {}: expected rising whole numbers up to {:g}, as in 1..100",
                                   option, kMostSamples));
    for (auto number = static_cast<std::int64_t>(*first); number <= static_cast<std::int64_t>(*last);
         ++number)
      options.samples.push_back(std::to_string(number));
  }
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
  if (!command.binned.empty())
    options.binned = table::bin_counts(table::parse_bin_sizes("--binned", command.binned), options.columns);
  if (!command.split_by.empty()) read_split(command.split_by, options);
  if (!command.true_from.empty()) commands::add_true_values(command, readers, options);
  return options;
}

std::vector<std::string> files_read_by(const SimulateCommand& command) {
  std::vector<std::string> paths = options::tables_named_by(command.options.model);
  paths.insert(paths.end(), {command.true_from, command.errors_from});
  return paths;
}

/// Draws the pulls, which come just before the last column of the toys' rows, and hands the rows on. The
/// copies of a joint fit's parameter go into one histogram, and a repeated quantity counts once.
class PullCollector final : public Sink {
 public:
  PullCollector(const model::Model& model, int samples, Sink* next)
      : picture_(model.names_of(model.shown())), samples_(samples), next_(next) {
    for (const int p : model.shown())
      is_repeated_.push_back(!model.kinships.empty() && model.kinships[p].is_repeated);
  }

  void start(const std::vector<std::string>& names) override {
    if (next_ != nullptr) next_->start(names);
  }
  void write(std::int64_t rows, std::span<const ColumnView> columns) override {
    for (std::size_t p = 0; p < is_repeated_.size(); ++p) {
      const std::span<const double> pulls = columns.last(is_repeated_.size() + 1)[p].numbers;
      std::vector<double> counted;
      for (std::int64_t row = 0; row < rows; row += is_repeated_[p] ? samples_ : 1)
        counted.push_back(pulls[row]);
      picture_.add(static_cast<int>(p), counted);
    }
    if (next_ != nullptr) next_->write(rows, columns);
  }
  std::string svg(const std::string& title) const { return picture_.svg(title); }

 private:
  plot::PullPlot picture_;
  std::vector<bool> is_repeated_;  ///< for each pull
  int samples_;
  Sink* next_;
};

PullCollector collector_for(const SimulationOptions& options, const FitOptions& fit, Sink* next) {
  const std::vector<Formula> derive = options::parse_derived(fit);
  if (options.split_by.empty()) {
    const model::Model model = inference::model_to_draw(options);
    return {model::with_derived(model, derive, model), 1, next};
  }
  const model::JointModel joint = inference::joint_model_to_draw(options, derive);
  return {joint.general(), joint.keys.size(), next};
}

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
  commands::check_picture(command.picture, !command.plot.empty());
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  const SimulationOptions options = gather_options(command.simulation, readers);
  commands::TableSink output(common.output, readers.threads(), on_closed_pipe);
  Sink* rows = command.summary ? nullptr : &output;
  std::optional<PullCollector> pulls;
  if (plot_file) rows = &pulls.emplace(collector_for(options, command.options, rows));

  const FitSummary summary =
      toys(options, command.options, common.run, rows, command.summary ? &output : nullptr);
  if (plot_file) commands::write_plot(*plot_file, pulls->svg(command.picture.title));
  output.finish();
  if (plot_file) plot_file->commit();
  return summary;
}

}  // namespace bellfit
