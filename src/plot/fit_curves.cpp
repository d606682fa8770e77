#include "plot/fit_curves.hpp"

#include <fmt/format.h>

#include "bellfit/errors.hpp"
#include "device/parallel.hpp"
#include "plot/fit_plot.hpp"

namespace bellfit::plot {
namespace {

const std::vector<std::string> kCurveColumns{"column", "lo", "hi", "count", "error", "model"};

struct GroupCurves {
  std::vector<std::int64_t> columns;         ///< by bin
  std::vector<std::vector<double>> numbers;  ///< [from `lo` on][bin]
};

/// A component that the group's count lacks expects nothing.
GroupCurves curves_of(const FittedGroup& group, std::span<const std::string> labels,
                      const PlotOptions& options) {
  GroupCurves curves{{}, std::vector<std::vector<double>>(kCurveColumns.size() - 1 + labels.size())};
  const std::vector<std::string>& own = group.model.labels;
  const std::vector<Projection> projections = projections_of(group, options);
  for (std::int64_t column = 0; column < std::ssize(projections); ++column) {
    const Projection& projection = projections[column];
    for (int bin = 0; bin < projection.bins().count; ++bin) {
      curves.columns.push_back(column);
      auto next = curves.numbers.begin();
      for (const double number :
           {projection.bins().edge(bin), projection.bins().edge(bin + 1), projection.counts()[bin],
            std::sqrt(projection.variances()[bin]), projection.expected()[bin]})
        (next++)->push_back(number);
      for (const std::string& label : labels) {
        const auto term = static_cast<int>(std::ranges::find(own, label) - own.begin());
        (next++)->push_back(term < std::ssize(own) ? projection.expected_of(term)[bin] : 0);
      }
    }
  }
  return curves;
}

}  // namespace

void write_curves(const FittedGroups& groups, engine::Range rows, const PlotOptions& options, int threads,
                  Sink& sink) {
  constexpr std::int64_t kGroupsAtOnce = 256;
  const inference::Session& session = groups.session();
  const std::vector<std::string>& labels = groups.largest().labels;
  std::vector<std::string> names = kCurveColumns;
  for (const std::string& label : labels) {
    if (std::ranges::count(names, label) > 0)
      throw InputError(
          fmt::format("the curves have a column called '{}'; give that component another label", label));
    names.push_back(label);
  }
  sink.start(session.keyed(names));
  TextColumn column_names;
  for (const std::string& name : session.column_names()) column_names.push_back(name);

  for (inference::Pieces pieces(rows, kGroupsAtOnce); !pieces.done(); session.observer().checkpoint()) {
    const engine::Range piece = pieces.next();
    std::vector<GroupCurves> all(piece.count);
    device::parallel_for(all.size(), threads, [&](std::size_t i) {
      all[i] = curves_of(groups[piece.first + static_cast<std::int64_t>(i)], labels, options);
    });
    for (std::int64_t i = 0; i < piece.count; ++i) {
      const std::vector<std::int64_t> group(all[i].columns.size(), piece.first + i);
      std::vector<ColumnView> views = session.key_views(group);
      views.push_back({.texts = &column_names, .index = all[i].columns});
      for (const std::vector<double>& numbers : all[i].numbers) views.push_back({numbers});
      sink.write(std::ssize(group), views);
    }
  }
}

}  // namespace bellfit::plot
