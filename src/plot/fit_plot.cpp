#include "plot/fit_plot.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "plot/density.hpp"
#include "plot/fit_legend.hpp"
#include "plot/image.hpp"
#include "plot/numbers.hpp"
#include "plot/shading.hpp"
#include "text/messages.hpp"

namespace bellfit::plot {
namespace {

constexpr double kGap = 16;  // between panels that share an axis
constexpr double kPixelsPerBin = 4.5;

/// In pixels, of a column's axis in the full plot of so many.
double axis_length(std::size_t columns) {
  return columns == 1 ? 620 : columns == 2 ? 460 : std::max(720.0 / static_cast<double>(columns), 130.0);
}

/// Draws one group into an SVG. The functions that fill a page return its bottom right corner.
class GroupPicture {
 public:
  GroupPicture(Svg& svg, std::span<const std::string> names, const FittedGroup& group,
               const PlotOptions& options)
      : svg_(svg),
        names_(names.begin(), names.end()),
        options_(options),
        events_(group.events),
        fit_(*group.model.layout, group.events, group.values) {
    constexpr int kMostBins = 10'000;
    if (options.bins < 0 || options.bins > kMostBins)
      throw InputError(fmt::format("--bins {}: expected 1 to {}", options.bins, kMostBins));
    if (!options.x_label.empty()) names_.front() = options.x_label;
    if (events_.bins.empty() || names.size() > 2 || events_.size() == 0) return;
    if (histogram_.emplace(fit_, events_).bins().empty()) histogram_.reset();
  }

  bool is_image() const { return histogram_ && names_.size() == 2; }

  Point draw_images() {
    constexpr double kSize = 250;
    constexpr double kKey = 56;
    const Image image(fit_, *histogram_);
    Frame frame;
    for (const Image::Layer layer : {Image::kData, Image::kModel, Image::kResiduals}) {
      frame = {Panel::kLeftMargin + static_cast<int>(layer) * (kSize + 2 * kGap), kPageMargin + kKey, kSize,
               kSize};
      image.draw(svg_, frame, layer, names_[0], layer == Image::kData ? names_[1] : "");
      image.draw_key(svg_, {frame.left, kPageMargin + kGap, kSize, 12}, layer);
    }
    return {frame.right(), frame.bottom() + Panel::kBottomMargin};
  }

  Point draw_histogram() {
    const Frame top{Panel::kLeftMargin, kPageMargin, axis_length(1), 370};
    const Frame bottom{top.left, top.bottom() + kGap, top.width, 110};
    const Projection projection = project(bin(0, top.width));
    projection.draw(Panel(svg_, top, {projection.range(), ""}, projection.count_axis(true, options_.log_y)));
    projection.draw_residuals(svg_, bottom, names_[0]);
    return {bottom.right(), bottom.bottom() + Panel::kBottomMargin};
  }

  Point draw_map_with_projections() {
    const Frame top{Panel::kLeftMargin, kPageMargin, axis_length(2), 150};
    const Frame map{top.left, top.bottom() + kGap, top.width, top.width};
    const Frame side{map.right() + kGap, map.top, top.height, map.height};
    const BinnedColumn x = bin(0, map.width);
    const BinnedColumn y = bin(1, map.height);
    if (const double fullest = draw_map(map, x, y, names_[0], names_[1]); fullest > 0) {
      draw_shade_key(svg_, {side.left + 10, top.bottom() - 50, side.width - 20, 12}, "Events per cell (log)",
                     "1", number_text(fullest));
    }
    const Projection above = project(x);
    above.draw(Panel(svg_, top, {above.range(), ""}, above.count_axis(true, options_.log_y)));
    const Projection beside = project(y);
    Panel sideways(svg_, side, {beside.range(), ""}, beside.count_axis(true, options_.log_y));
    sideways.turn_sideways();
    beside.draw(sideways);
    return {side.right(), side.bottom() + Panel::kBottomMargin};
  }

  Point draw_corner() {
    const int count = names_.size();
    const double size = axis_length(count);
    std::vector<BinnedColumn> columns;
    Frame frame;
    for (int row = 0; row < count; ++row) {
      columns.push_back(bin(row, size));
      for (int column = 0; column <= row; ++column) {
        frame = {Panel::kLeftMargin + column * (size + kGap), kPageMargin + row * (size + kGap), size, size};
        const std::string x_name = row == count - 1 ? names_[column] : "";
        if (column < row) {
          draw_map(frame, columns[column], columns[row], x_name, column == 0 ? names_[row] : "");
        } else {
          const Projection projection = project(columns[row]);
          projection.draw(Panel(svg_, frame, {projection.range(), x_name},
                                projection.count_axis(row == 0, options_.log_y)));
        }
      }
    }
    return {frame.right(), frame.bottom() + Panel::kBottomMargin};
  }

  /// The histogram, or the map of the first two columns.
  void draw_small(Frame frame) {
    if (is_image()) return Image(fit_, *histogram_).draw(svg_, frame, Image::kData, names_[0], names_[1]);
    const BinnedColumn x = bin(0, frame.width);
    if (names_.size() > 1) {
      draw_map(frame, x, bin(1, frame.height), names_[0], names_[1]);
    } else {
      const Projection projection = project(x);
      projection.draw(
          Panel(svg_, frame, {projection.range(), names_[0]}, projection.count_axis(true, options_.log_y)));
    }
  }

  Projection full_projection(int column) { return project(bin(column, axis_length(names_.size()))); }

  /// Of the rows, how many lie beyond an axis that has been drawn.
  std::int64_t rows_not_shown() const {
    std::int64_t count = 0;
    for (std::size_t row = 0; row < events_.size(); ++row) {
      const auto is_beyond = [&](const BinnedColumn& axis) {
        return !axis.bins.holds(events_.values[axis.column][row]);
      };
      count += events_.weight(row) != 0 && std::ranges::any_of(drawn_, is_beyond) ? 1 : 0;
    }
    return count;
  }

 private:
  BinnedColumn bin(int column, double pixels) {
    if (histogram_)
      return {column, binning_of(histogram_->edges(column),
                                 options_.bins > 0 ? options_.bins : static_cast<int>(pixels / 2))};
    if (options_.bins > 0)
      return drawn_.emplace_back(BinnedColumn{column, {shown_range(fit_, events_, column), options_.bins}});
    return drawn_.emplace_back(BinnedColumn{
        column, choose_binning(fit_, events_, column, static_cast<int>(pixels / kPixelsPerBin))});
  }

  Projection project(const BinnedColumn& binned) const { return {fit_, events_, binned.column, binned.bins}; }

  double draw_map(Frame frame, const BinnedColumn& x, const BinnedColumn& y, const std::string& x_name,
                  const std::string& y_name) {
    return draw_density(Panel(svg_, frame, {x.bins.range, x_name}, {y.bins.range, y_name}), fit_, events_, x,
                        y);
  }

  Svg& svg_;
  std::vector<std::string> names_;
  const PlotOptions& options_;
  const inference::GroupView& events_;
  inference::Expectation fit_;
  std::optional<inference::Histogram> histogram_;
  std::vector<BinnedColumn> drawn_;
};

/// A long title takes two lines, broken between its keys.
void draw_heading(Svg& svg, Frame frame, const FittedGroup& group) {
  constexpr Font kTitleFont{13, Anchor::kStart, kInk, /*bold=*/true};
  const double room = frame.width + 2 * kGap;
  std::string_view title = group.title;
  const std::size_t comma = title.rfind(", ", title.size() * 2 / 3);
  if (text_length(title) * kTitleFont.character_width() > room && comma != std::string_view::npos) {
    svg.text({frame.left, frame.top - 39}, title.substr(0, comma + 1), kTitleFont, room);
    title.remove_prefix(comma + 2);
  }
  svg.text({frame.left, frame.top - 23}, title, kTitleFont, room);
  svg.text({frame.left, frame.top - 7}, caption_of(group), {12, Anchor::kStart, kGrey},
           frame.width + Panel::kLeftMargin);
}

}  // namespace

std::string side_by_side(std::span<const std::string> names, std::span<const FittedGroup> groups,
                         std::int64_t group_count, std::string_view noun, const PlotOptions& options) {
  constexpr double kHeading = 42;
  const std::size_t across = groups.size() <= 3   ? groups.size()
                             : groups.size() <= 4 ? 2
                             : groups.size() <= 9 ? 3
                                                  : 4;
  const Point size{230, names.size() > 1 ? 230.0 : 170.0};
  const Point pitch{size.x + Panel::kLeftMargin, size.y + kHeading + Panel::kBottomMargin};
  Svg svg(options.title);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const std::size_t row = index / across;
    const Frame frame{Panel::kLeftMargin + index % across * pitch.x, kPageMargin + kHeading + row * pitch.y,
                      size.x, size.y};
    draw_heading(svg, frame, groups[index]);
    GroupPicture(svg, names, groups[index], options).draw_small(frame);
  }

  Legend legend;
  if (!groups.empty()) {
    const auto components = [](const FittedGroup& group) { return group.model.labels.size(); };
    add_keys(legend, std::ranges::max_element(groups, {}, components)->model);
  }
  if (names.size() > 2) legend.note(fmt::format("the first 2 of {} columns", names.size()));
  const bool all = std::ssize(groups) == group_count;
  legend.note((all ? "" : fmt::format("the first {} of ", groups.size())) + text::counted(group_count, noun));
  const std::int64_t rows = math::divide_up(groups.size(), std::max<std::size_t>(across, 1));
  return with_legend(svg, {across * pitch.x, kPageMargin + rows * pitch.y}, legend);
}

std::string fit_plot(std::span<const std::string> names, const FittedGroup& group,
                     const PlotOptions& options) {
  Svg svg(options.title);
  GroupPicture picture(svg, names, group, options);
  const Point corner = names.size() == 1    ? picture.draw_histogram()
                       : picture.is_image() ? picture.draw_images()
                       : names.size() == 2  ? picture.draw_map_with_projections()
                                            : picture.draw_corner();
  Legend legend;
  legend.heading(group.title);
  add_keys(legend, group.model);
  legend.gap();
  add_results(legend, group);
  if (const std::int64_t rows = picture.rows_not_shown(); rows > 0)
    legend.note(text::counted(rows, "row") + " beyond the axes");
  return with_legend(svg, corner, legend);
}

std::string fit_plot(const FittedGroups& groups, const PlotOptions& options) {
  const inference::Session& session = groups.session();
  if (groups.size() == 1 && session.group_count() == 1)
    return fit_plot(session.column_names(), groups[0], options);
  std::vector<FittedGroup> first;
  while (std::ssize(first) < std::min<std::int64_t>(groups.size(), kMostGroups))
    first.push_back(groups[std::ssize(first)]);
  return side_by_side(session.column_names(), first, session.group_count(), groups.noun(), options);
}

std::vector<Projection> projections_of(const FittedGroup& group, const PlotOptions& options) {
  Svg unused;
  const std::vector<std::string> names(group.events.values.size());
  GroupPicture picture(unused, names, group, options);
  std::vector<Projection> projections;
  while (projections.size() < names.size())
    projections.push_back(picture.full_projection(static_cast<int>(projections.size())));
  return projections;
}

}  // namespace bellfit::plot
