#include "inference/fit/fit.hpp"

#include <unistd.h>

#include <list>

#include "commands/files.hpp"
#include "commands/fit_report.hpp"
#include "commands/members.hpp"
#include "plot/fit_curves.hpp"
#include "plot/fit_plot.hpp"
#include "plot/report.hpp"

namespace bellfit {
namespace {

using inference::Fits;
using inference::Fitter;

/// Whether there is a single fit, and a person to read it.
bool wants_summary(const FitCommand& command, const OutputOptions& output) {
  if (!command.data.group_by.empty() || !command.data.bin_by.empty()) return false;
  if (output.format) return output.format == Format::kTable;
  return !output.ignore_terminal && (output.path.empty() || output.path == "-") &&
         ::isatty(STDOUT_FILENO) != 0;
}

/// The files of --plot, --curves and --report.
class PictureFiles {
 public:
  PictureFiles(const FitCommand& command, const OutputOptions& output, int threads)
      : options_(command.picture), threads_(threads), plot_(commands::open_plot(command.plot)) {
    if (!command.report.empty()) report_.emplace(command.report, table::OnClosedPipe::kDiscard);
    if (!command.curves.empty()) {
      curves_.emplace(OutputOptions{command.curves, Format::kCsv, output.raw_text, output.ignore_terminal},
                      threads, table::OnClosedPipe::kDiscard);
    }
    commands::check_picture(options_, any());
  }

  bool any() const { return plot_ || curves_ || report_; }
  /// Of the fits' table.
  std::int64_t rows_needed(const inference::Session& session) const {
    const std::int64_t fits = curves_ || report_ ? session.fit_count() : plot_ ? plot::kMostGroups : 0;
    return session.groups_of({0, std::min(fits, session.fit_count())}).count;
  }
  void write(const plot::FittedGroups& groups) {
    if (plot_) commands::write_plot(*plot_, plot::fit_plot(groups, options_));
    if (report_) commands::write_plot(*report_, plot::report_page(groups, options_, threads_));
    if (!curves_) return;
    plot::write_curves(groups, {0, groups.size()}, options_, threads_, *curves_);
    curves_->close();
  }
  void commit() {
    if (curves_) curves_->finish();
    if (plot_) plot_->commit();
    if (report_) report_->commit();
  }

 private:
  const PlotOptions& options_;
  int threads_;
  std::optional<table::OutputFile> plot_;
  std::optional<table::OutputFile> report_;
  std::optional<commands::TableSink> curves_;
};

}  // namespace

FitSummary run_fit(const FitCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe = commands::check_paths(
      common, commands::inputs_of(command.data, command.model),
      {command.members, command.sweights, command.plot, command.curves, command.report});
  inference::WorkerPool pool(common.run);
  PictureFiles pictures(command, common.output, pool.threads());
  std::optional<table::OutputFile> summary_file;
  if (wants_summary(command, common.output)) summary_file.emplace(common.output.path, on_closed_pipe);
  commands::TableSink rows(common.output, pool.threads(), on_closed_pipe);
  table::SourceRows source;
  std::list<commands::MembersFile> by_row;
  const auto open_by_row = [&](const std::string& path) -> Sink* {
    const OutputOptions options{path, Format::kCsv, common.output.raw_text, common.output.ignore_terminal};
    return path.empty() ? nullptr : &by_row.emplace_back(options, pool.threads(), source);
  };
  Sink* members = open_by_row(command.members);
  Sink* sweights = open_by_row(command.sweights);

  inference::Session session = commands::open_session(
      command.data, command.model, std::move(pool),
      command.options.gof || pictures.any() || sweights != nullptr ? inference::HostEvents::kKeep
                                                                   : inference::HostEvents::kRelease,
      by_row.empty() ? nullptr : &source);
  FitOptions options = command.options;
  options.covariances |= summary_file.has_value();
  const Fitter fitter = inference::make_fitter(session, options);
  if (pictures.any() && !command.data.optional.empty())
    session.observer().note("--plot shows only the rows that have all observed columns");

  std::string words;
  const auto inspect = [&](std::int64_t /*first_group*/, const Fits& fits) {
    if (summary_file) words = commands::fit_report(fitter, fits, session.keys(), command.options.covariances);
  };
  commands::FirstRows drawn(pictures.rows_needed(session), summary_file ? nullptr : &rows);
  const FitSummary summary = inference::fit(session, fitter, {&drawn, members, sweights, inspect});

  // All is written before any file appears, so that a full disk leaves every earlier one as it was.
  for (commands::MembersFile& file : by_row) file.write_rows();
  if (pictures.any()) pictures.write({session, fitter, drawn.rows()});
  if (summary_file) summary_file->write(words);
  summary_file ? summary_file->commit() : rows.finish();
  for (commands::MembersFile& file : by_row) file.finish();
  pictures.commit();
  return summary;
}

}  // namespace bellfit
