#include "inference/search/search.hpp"

#include "bellfit/errors.hpp"
#include "commands/files.hpp"
#include "options/parse_options.hpp"
#include "plot/limit_plot.hpp"

namespace bellfit {
namespace {

/// Hands a search's rows on, and keeps those of the first group.
class FirstGroup final : public Sink {
 public:
  FirstGroup(std::int64_t points, Sink& next) : missing_(points), next_(next) {}

  const Results& rows() const { return rows_; }
  void start(const std::vector<std::string>& names) override {
    rows_.start(names);
    next_.start(names);
  }
  void write(std::int64_t rows, std::span<const ColumnView> columns) override {
    const std::int64_t kept = std::min(rows, missing_);
    std::vector<ColumnView> first(columns.begin(), columns.end());
    for (ColumnView& view : first)
      view.texts != nullptr ? void(view.index = view.index.first(kept))
                            : void(view.numbers = view.numbers.first(kept));
    rows_.write(kept, first);
    missing_ -= kept;
    next_.write(rows, columns);
  }

 private:
  std::int64_t missing_;
  Sink& next_;
  Results rows_;
};

/// The place of the one axis that has several points.
std::size_t plotted_axis(std::span<const GridAxis> axes) {
  const auto has_length = [](const GridAxis& axis) { return axis.count > 1; };
  if (std::ranges::count_if(axes, has_length) != 1)
    throw InputError(
        "--plot draws the limits against one parameter; give exactly one --grid with several points");
  return std::ranges::find_if(axes, has_length) - axes.begin();
}

}  // namespace

FitSummary run_search(const SearchCommand& command, const CommandOptions& common) {
  const table::OnClosedPipe on_closed_pipe =
      commands::check_paths(common, commands::inputs_of(command.data, command.model), {command.plot});
  std::optional<table::OutputFile> plot_file = commands::open_plot(command.plot);
  const std::vector<GridAxis> axes = options::parse_axes(command.options);
  const std::size_t axis = plot_file ? plotted_axis(axes) : 0;
  inference::WorkerPool pool(common.run);
  commands::TableSink rows(common.output, pool.threads(), on_closed_pipe);
  inference::Session session =
      commands::open_session(command.data, command.model, std::move(pool), inference::HostEvents::kKeep);
  FirstGroup first(plot_file ? axes[axis].count : 0, rows);
  const FitSummary summary = inference::search(session, command.options, first);
  if (plot_file) {
    if (session.fit_count() > 1)
      session.observer().note("--plot shows the first group; --where chooses another");
    const auto keys = session.fit_key_names();
    const std::vector<std::string>& names = first.rows().names();
    commands::write_plot(
        *plot_file,
        plot::limit_plot(
            first.rows(),
            {.axis = names[keys.size() + axis],
             .strength = names[keys.size() + axes.size() + 1],
             .title = session.group_count() == 0 ? "" : commands::key_text(keys, session.keys(), 0),
             .level = command.options.level,
             .toys = command.options.toys}));
  }
  rows.finish();
  if (plot_file) plot_file->commit();
  return summary;
}

}  // namespace bellfit
