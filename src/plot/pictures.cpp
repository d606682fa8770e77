// The public API's pictures.

#include "bellfit/pictures.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "inference/fit/fit.hpp"
#include "inference/likelihood_state.hpp"
#include "plot/fit_curves.hpp"
#include "plot/fit_plot.hpp"
#include "plot/limit_plot.hpp"
#include "plot/numbers.hpp"
#include "plot/pull_plot.hpp"
#include "plot/report.hpp"
#include "plot/scan_plot.hpp"
#include "text/messages.hpp"

namespace bellfit {
namespace {

/// Of the first row, whose keys are the columns of texts that it begins with.
std::string first_key(const Results& rows) {
  std::vector<TextColumn> keys;
  for (std::size_t c = 0;
       c < rows.names().size() && rows.texts_at(c).size() > 0 && rows.names()[c] != "status"; ++c)
    keys.emplace_back().push_back(rows.texts_at(c)[0]);
  return text::key_text(std::span(rows.names()).first(keys.size()), keys, 0);
}

engine::Range chosen_rows(const Results& fits, std::optional<std::int64_t> row) {
  if (row && (*row < 0 || *row >= fits.rows()))
    throw InputError(fmt::format("there is no row {} among the {} of the fits", *row, fits.rows()));
  return row ? engine::Range{*row, 1} : engine::Range{0, fits.rows()};
}

}  // namespace

std::string scan_plot(const Results& rows, const ScanOptions& scan, const PlotOptions& options,
                      bool has_weights) {
  std::vector<plot::GridAxis> axes;
  double points = 1;
  for (const GridAxis& axis : options::parse_axes(scan)) {
    axes.push_back({axis.name, {axis.lo, axis.hi}, axis.count});
    points *= static_cast<double>(axis.count);
  }
  const std::span<const double> values = rows.numbers("log_likelihood");
  if (scan.top > 0 || axes.empty() || static_cast<double>(values.size()) < points)
    throw InputError("the plot of a scan needs a row for every point; scan without `top`");
  plot::ScanPlot picture(axes, first_key(rows),
                         has_weights ? plot::Regions::kUnknown : plot::Regions::kMarked);
  picture.add(0, values.first(static_cast<std::size_t>(points)));
  return picture.svg(options);
}

std::string limit_plot(const Results& rows, const SearchOptions& search, const PlotOptions& options) {
  const std::vector<GridAxis> axes = options::parse_axes(search);
  const std::size_t axis = plot::plotted_axis(axes);
  const std::vector<std::string>& names = rows.names();
  const std::size_t status = std::ranges::find(names, "status") - names.begin();
  if (status < axes.size() || status + 1 >= names.size() || rows.rows() % axes[axis].count != 0)
    throw InputError("these rows are no search on this grid");
  return plot::limit_plot(rows, {names[status - axes.size() + axis], names[status + 1], first_key(rows),
                                 axes[axis].count, search.level, search.toys, options});
}

/// What the samples of a joint fit share is repeated in their rows, and counts once.
std::string pull_plot(const Results& rows, const PlotOptions& options) {
  constexpr std::string_view kEnding = "_pull";
  std::vector<std::string> names;
  for (const std::string& name : rows.names()) {
    if (name.ends_with(kEnding)) names.push_back(name.substr(0, name.size() - kEnding.size()));
  }
  if (names.empty()) throw InputError("the plot of toys needs a row for each; leave out `summary`");
  const std::span<const double> sets = rows.numbers("set");
  plot::PullPlot picture(names);
  for (int p = 0; p < std::ssize(names); ++p) {
    const std::span<const double> pulls = rows.numbers(names[p] + std::string(kEnding));
    for (std::size_t row = 0; row < pulls.size(); ++row) {
      if (row == 0 || sets[row] != sets[row - 1] || pulls[row] != pulls[row - 1])
        picture.add(p, pulls.subspan(row, 1));
    }
  }
  return picture.svg(options.title);
}

std::string rounded_to_error(double value, double error) { return plot::measurement_text(value, error); }

std::string Likelihood::plot(const Results& fits, const FitOptions& options, const PlotOptions& picture,
                             std::optional<std::int64_t> row) {
  const std::lock_guard lock(state_->turn);
  const inference::Fitter fitter = inference::make_fitter(state_->session, options);
  const plot::FittedGroups groups(state_->session, fitter, fits);
  return row ? plot::fit_plot(state_->session.column_names(), groups[chosen_rows(fits, row).first], picture)
             : plot::fit_plot(groups, picture);
}

void Likelihood::curves(const Results& fits, const FitOptions& options, const PlotOptions& picture,
                        Sink& bins, std::optional<std::int64_t> row) {
  const std::lock_guard lock(state_->turn);
  const inference::Fitter fitter = inference::make_fitter(state_->session, options);
  plot::write_curves({state_->session, fitter, fits}, chosen_rows(fits, row), picture,
                     state_->session.pool().threads(), bins);
}

std::string Likelihood::report(const Results& fits, const FitOptions& options, const PlotOptions& picture) {
  const std::lock_guard lock(state_->turn);
  const inference::Fitter fitter = inference::make_fitter(state_->session, options);
  return plot::report_page({state_->session, fitter, fits}, picture, state_->session.pool().threads());
}

}  // namespace bellfit
