#include "inference/search/search.hpp"

#include "bellfit/pictures.hpp"
#include "commands/files.hpp"
#include "options/parse_options.hpp"
#include "plot/limit_plot.hpp"

namespace bellfit {

FitSummary run_search(const SearchCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe =
      commands::check_paths(common, commands::inputs_of(command.data, command.model), {command.plot});
  commands::check_picture(command.picture, !command.plot.empty());
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  const std::vector<GridAxis> axes = options::parse_axes(command.options);
  const std::size_t axis = plot_file ? plot::plotted_axis(axes) : 0;
  inference::WorkerPool pool(common.run);
  commands::TableSink rows(common.output, pool.threads(), on_closed_pipe);
  inference::Session session =
      commands::open_session(command.data, command.model, std::move(pool), inference::HostEvents::kKeep);
  commands::FirstRows first(plot_file ? axes[axis].count : 0, &rows);
  const FitSummary summary = inference::search(session, command.options, first);
  if (plot_file) {
    if (session.fit_count() > 1)
      session.observer().note("--plot shows the first group; --where chooses another");
    commands::write_plot(*plot_file, limit_plot(first.rows(), command.options, command.picture));
  }
  rows.finish();
  if (plot_file) plot_file->commit();
  return summary;
}

}  // namespace bellfit
