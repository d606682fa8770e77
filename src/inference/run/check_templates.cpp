#include "inference/run/check_templates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/convolution.hpp"
#include "model/templates.hpp"

namespace bellfit::inference {
namespace {

bool is_rigid(const model::Factor& factor) { return factor.curves != nullptr && factor.shape->parts.empty(); }

class TemplateCheck {
 public:
  TemplateCheck(const Session& session, std::int64_t group)
      : session_(session), model_(session.model()), events_(session.events_of(group)), group_(group) {}

  /// Says why it misses the window, or nothing if it does not.
  std::string complaint_about(const model::Factor& factor) const {
    const int c = factor.columns.front();
    const Interval window = window_of(c);
    if (events_.size() == 0 || !is_empty(factor, window)) return {};
    const Interval own = factor.curves->of_group(group_).view().range();
    return fmt::format(
        "--template {}: its rows run from {} to {}, and have no count in the window {}={}:{}{}. "
        "Check its units and the window",
        factor.shape->name, own.lo, own.hi, model_.columns[c], window.lo, window.hi, of_group());
  }

  void check_rows() const {
    for (std::size_t row = 0; row < events_.size(); ++row) {
      const auto is_zero_there = [&](const model::Form& form) {
        return std::ranges::any_of(form.factors, [&](const model::Factor& factor) {
          return is_zero(factor, range_of(row, factor.columns.front()));
        });
      };
      if (events_.weight(row) == 0 || !std::ranges::all_of(model_.forms, is_zero_there)) continue;
      throw InputError(
          fmt::format("the model is 0 {}{}, since no template has a count there. Narrow --window, merge the "
                      "templates' bins, or add a component such as flat",
                      describe(row), of_group()));
    }
  }

 private:
  /// Bins close an open end.
  Interval window_of(int c) const {
    const Interval given = model_.layout->bounds[c];
    if (events_.bins.empty()) return given;
    Interval edges{math::kInfinity, -math::kInfinity};
    for (std::size_t row = 0; row < events_.size(); ++row)
      edges = {std::min(edges.lo, events_.side(row, c).lo), std::max(edges.hi, events_.side(row, c).hi)};
    return {std::isfinite(given.lo) ? given.lo : edges.lo, std::isfinite(given.hi) ? given.hi : edges.hi};
  }
  Interval range_of(std::size_t row, int c) const {
    return events_.bins.empty() ? Interval{events_.values[c][row], events_.values[c][row]}
                                : events_.side(row, c);
  }

  /// Whatever its parameters.
  bool is_zero(const model::Factor& factor, Interval range) const {
    if (!is_rigid(factor))
      return factor.shape->domain != model::ShapeInfo::kWholeLine && !factor.has_errors && range.hi < 0;
    return is_empty(factor, range);
  }
  /// Its template, where that is. An overlap that only rounding makes does not count.
  bool is_empty(const model::Factor& factor, Interval range) const {
    constexpr double kRounding = 1e-9;
    const model::TemplateCurve curve = factor.curves->of_group(group_).view();
    if (range.lo == range.hi) return curve.value(curve.of_event(range.lo)) == 0;
    const double inset = std::isfinite(range.hi - range.lo) ? kRounding * (range.hi - range.lo) : 0;
    return curve.mass(curve.at(range.lo + inset), curve.at(range.hi - inset)) <= 0;
  }

  std::string describe(std::size_t row) const {
    std::string place;
    for (int c = 0; c < model_.layout->columns; ++c) {
      const auto [lo, hi] = range_of(row, c);
      place += fmt::format("{}{}={}", c > 0 ? ", " : "", model_.columns[c], lo) +
               (lo < hi ? fmt::format(":{}", hi) : "");
    }
    return events_.bins.empty()
               ? "at the event with " + place
               : fmt::format("in the row of the bin {}, which holds {}", place, events_.weight(row));
  }
  std::string of_group() const {
    std::string keys;
    for (std::size_t key = 0; key < session_.keys().size(); ++key)
      keys += fmt::format("{}{} = {}", key > 0 ? ", " : " (for ", session_.key_names()[key],
                          session_.keys()[key][group_]);
    return keys.empty() ? keys : keys + ")";
  }

  const Session& session_;
  const model::Model& model_;
  GroupView events_;
  std::int64_t group_;
};

}  // namespace

void check_templates(const Session& session) {
  std::vector<const model::Factor*> placed;  // whose template is not delayed
  for (const model::Form& form : session.model().forms) {
    for (const model::Factor& factor : form.factors) {
      if (factor.curves != nullptr && std::ranges::count(model::placed_parts(factor.shape->parts),
                                                         model::kNone, &model::PlacedPart::location) == 0)
        placed.push_back(&factor);
    }
  }
  std::string note;
  for (std::int64_t group = 0; group < session.group_count() && !placed.empty(); ++group) {
    const TemplateCheck check(session, group);
    for (const model::Factor* factor : placed) {
      const std::string complaint = check.complaint_about(*factor);
      if (!complaint.empty() && is_rigid(*factor)) throw InputError(complaint);
      if (note.empty()) note = complaint;
    }
    check.check_rows();
  }
  if (!note.empty()) session.observer().note(note);
}

}  // namespace bellfit::inference
