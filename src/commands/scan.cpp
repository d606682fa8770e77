#include "inference/scan/scan.hpp"

#include "commands/files.hpp"
#include "inference/scan/grid.hpp"
#include "options/parse_options.hpp"
#include "plot/scan_plot.hpp"
#include "text/messages.hpp"

namespace bellfit {
namespace {

plot::ScanPlot first_groups_plot(const inference::Session& session, const ScanOptions& options) {
  std::vector<plot::GridAxis> axes;
  if (session.samples() != nullptr) {
    for (const GridAxis& axis : options::parse_axes(options))
      axes.push_back({axis.name, {axis.lo, axis.hi}, axis.count});
  } else {
    const inference::Grid grid = inference::make_grid(options, session.model());
    for (const inference::Axis& axis : grid.axes)
      axes.push_back({axis.name, axis.source.axis, axis.source.axis_count});
  }
  const auto keys = session.fit_key_names();
  if (session.fit_count() > 1)
    session.observer().note("--plot shows the first group; --where chooses another");
  const bool has_weights = session.model().layout->weighting == Weighting::kWeights;
  if (has_weights) {
    session.observer().note(
        "--plot marks no confidence region, as a weighted log L has no absolute scale. Use the _err columns "
        "of "
        "fit, which are corrected, or --counts if the weights are numbers of events");
  }
  return {axes, session.group_count() == 0 ? "" : text::key_text(keys, session.keys(), 0),
          has_weights ? plot::Regions::kUnknown : plot::Regions::kMarked};
}

}  // namespace

void run_scan(const ScanCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe =
      commands::check_paths(common, commands::inputs_of(command.data, command.model), {command.plot});
  commands::check_picture(command.picture, !command.plot.empty());
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  inference::WorkerPool pool(common.run);
  commands::TableSink rows(common.output, pool.threads(), on_closed_pipe);
  inference::Session session =
      commands::open_session(command.data, command.model, std::move(pool), inference::HostEvents::kRelease);
  if (!plot_file) {
    inference::scan(session, command.options, rows);
    return rows.finish();
  }
  plot::ScanPlot picture = first_groups_plot(session, command.options);
  inference::scan(
      session, command.options, rows,
      [&](std::int64_t first_point, std::span<const double> values) { picture.add(first_point, values); });
  commands::write_plot(*plot_file, picture.svg(command.picture));
  rows.finish();
  plot_file->commit();
}

}  // namespace bellfit
