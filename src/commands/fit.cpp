#include "inference/fit/fit.hpp"

#include <unistd.h>

#include <list>

#include "commands/files.hpp"
#include "commands/fit_report.hpp"
#include "commands/members.hpp"
#include "plot/fit_plot.hpp"

namespace bellfit {
namespace {

using inference::Fits;
using inference::Fitter;

/// Whether there is a single fit, and a person to read it.
bool wants_report(const FitCommand& command, const OutputOptions& output) {
  if (!command.data.group_by.empty() || !command.data.bin_by.empty()) return false;
  if (output.format) return output.format == Format::kTable;
  return !output.ignore_terminal && (output.path.empty() || output.path == "-") &&
         ::isatty(STDOUT_FILENO) != 0;
}

/// Adds the chunk's groups for as long as the picture has room.
void add_to_plot(std::vector<plot::FittedGroup>& shown, const inference::Session& session,
                 const Fitter& fitter, std::int64_t first_group, const Fits& fits) {
  for (std::int64_t row = 0; row < fits.size() && first_group + row < plot::kMostGroups; ++row) {
    shown.push_back(
        {commands::key_text(session.key_names(), session.keys(), first_group + row),
         fitter.models()[fits.winners[row]],
         session.events_of(first_group + row),
         fits.status(row),
         fitter.block_of(fits, row, engine::FitColumns::kValues),
         fitter.block_of(fits, row, fitter.places().errors),
         {fits.figures[Fits::kChi2][row], fits.figures[Fits::kNdf][row], fits.figures[Fits::kPValue][row]}});
  }
}

}  // namespace

FitSummary run_fit(const FitCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe =
      commands::check_paths(common, commands::inputs_of(command.data, command.model),
                            {command.members, command.sweights, command.plot});
  inference::WorkerPool pool(common.run);
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  std::optional<table::OutputFile> report_file;
  if (wants_report(command, common.output)) report_file.emplace(common.output.path, on_closed_pipe);
  commands::TableSink rows(common.output, pool.threads(), on_closed_pipe);
  table::SourceRows source;
  std::list<commands::MembersFile> by_row;
  const auto open_by_row = [&](const std::string& path) -> Sink* {
    const OutputOptions options{path, Format::kCsv, common.output.raw_text, common.output.ignore_terminal};
    return path.empty() ? nullptr : &by_row.emplace_back(options, pool.threads(), source);
  };
  Sink* members = open_by_row(command.members);
  Sink* sweights = open_by_row(command.sweights);

  inference::Session session = commands::open_session(command.data, command.model, std::move(pool),
                                                      command.options.gof || plot_file || sweights != nullptr
                                                          ? inference::HostEvents::kKeep
                                                          : inference::HostEvents::kRelease,
                                                      by_row.empty() ? nullptr : &source);
  FitOptions options = command.options;
  options.covariances |= report_file.has_value();
  const Fitter fitter = inference::make_fitter(session, options);
  if (plot_file && !command.data.optional.empty())
    session.observer().note("--plot shows only the rows that have all observed columns");

  std::string report;
  std::vector<plot::FittedGroup> shown;
  const auto inspect = [&](std::int64_t first_group, const Fits& fits) {
    if (report_file) report = commands::fit_report(fitter, fits, session.keys(), command.options.covariances);
    if (plot_file) add_to_plot(shown, session, fitter, first_group, fits);
  };
  const FitSummary summary =
      inference::fit(session, fitter, {report_file ? nullptr : &rows, members, sweights, inspect});

  // All is written before any file appears, so that a full disk leaves every earlier one as it was.
  for (commands::MembersFile& file : by_row) file.write_rows();
  if (plot_file)
    commands::write_plot(*plot_file, plot::fit_plot(session.column_names(), shown, session.group_count(),
                                                    command.data.split_by.empty() ? "group" : "sample"));
  if (report_file) report_file->write(report);
  report_file ? report_file->commit() : rows.finish();
  for (commands::MembersFile& file : by_row) file.finish();
  if (plot_file) plot_file->commit();
  return summary;
}

}  // namespace bellfit
