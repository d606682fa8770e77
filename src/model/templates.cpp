#include "model/templates.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "bellfit/errors.hpp"
#include "model/convolution.hpp"
#include "model/lowering/earlier_values.hpp"
#include "select/bin_options.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

using Curve = TemplateCurves::Curve;
using Rows = std::vector<std::size_t>;

void add_masses(std::vector<Knot>& knots) {
  const auto mass_after = [&](std::size_t i) {
    const double length = knots[i + 1].place - knots[i].place;
    return (knots[i].value + knots[i].slope * length / 2) * length;
  };
  for (std::size_t i = 1; i < knots.size(); ++i)
    knots[i].mass_below = knots[i - 1].mass_below + mass_after(i - 1);
  for (std::size_t i = knots.size() - 1; i-- > 0;)
    knots[i].mass_above = knots[i + 1].mass_above + mass_after(i);
}

/// Sets the ticks if there is one.
double find_pitch(std::vector<Knot>& knots) {
  constexpr double kOffLattice = 1e-9;
  constexpr double kMostTicks = 1e6;
  const double length = knots.back().place - knots.front().place;
  double least = length;
  for (std::size_t i = 1; i < knots.size(); ++i) least = std::min(least, knots[i].place - knots[i - 1].place);
  if (length > kMostTicks * least) return 0;
  const double pitch = length / std::round(length / least);
  for (Knot& knot : knots) {
    const double ticks = (knot.place - knots.front().place) / pitch;
    knot.tick = std::llround(ticks);
    if (std::abs(ticks - std::round(ticks)) > kOffLattice) return 0;
  }
  return pitch;
}

double quantile_of(const Curve& curve, double share) {
  const auto above =
      std::ranges::lower_bound(curve.knots, share * curve.knots.back().mass_below, {}, &Knot::mass_below);
  return std::lerp(above[-1].place, above->place,
                   (share * curve.knots.back().mass_below - above[-1].mass_below) /
                       (above->mass_below - above[-1].mass_below));
}

class TemplateBinder {
 public:
  TemplateBinder(const Template& given, bool is_linear, const Observables& observables)
      : given_(given), is_linear_(is_linear), observables_(observables) {
    check_rows();
    for (std::size_t key = 0; key < observables.key_names.size(); ++key) {
      if (const auto own = text::try_find_name(observables.key_names[key], given.key_names))
        keys_.push_back({key, *own});
    }
  }

  TemplateCurves bind() const {
    std::unordered_map<std::string, Rows> rows_of;
    for (std::size_t row = 0; row < given_.count.size(); ++row)
      rows_of[joined([&](Key key) { return given_.keys[key.own][row]; })].push_back(row);
    TemplateCurves bound{.curves = {}, .curve_of_group = {}, .has_bends = is_linear_};
    if (keys_.empty()) bound.curves.push_back(curve_of(rows_of[""], ""));
    std::unordered_map<std::string, int> numbers;
    for (std::size_t group = 0; !keys_.empty() && group < observables_.keys.front().size(); ++group) {
      const std::string key = joined([&](Key own) { return observables_.keys[own.of_data][group]; });
      const auto [number, is_new] = numbers.try_emplace(key, bound.curves.size());
      if (is_new) bound.curves.push_back(curve_of(rows_of[key], describe(group)));
      bound.curve_of_group.push_back(number->second);
    }
    return bound;
  }

 private:
  /// A key's place among the data's, and among the template's further columns.
  struct Key {
    std::size_t of_data;
    std::size_t own;
  };

  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("--template {}: {}", given_.name, reason));
  }

  void check_rows() const {
    const std::size_t rows = given_.count.size();
    if (given_.lo.size() != rows || given_.hi.size() != rows ||
        given_.keys.size() != given_.key_names.size() ||
        std::ranges::any_of(given_.keys, [&](const TextColumn& key) { return key.size() != rows; }))
      refuse("lo, hi, count and each key need one entry for each bin");
    for (std::size_t row = 0; row < rows; ++row) {
      if (!(given_.lo[row] < given_.hi[row]) || !std::isfinite(given_.hi[row] - given_.lo[row])) {
        refuse(
            fmt::format("row {} runs from {} to {}; a bin needs finite edges, with lo below hi. Leave out "
                        "under- and overflow",
                        row + 1, given_.lo[row], given_.hi[row]));
      }
      if (!(given_.count[row] >= 0) || !std::isfinite(given_.count[row])) {
        refuse(
            fmt::format("the count in row {} is {}, but a density needs a number of 0 or more; merge that "
                        "bin with its neighbours, or set it to 0",
                        row + 1, given_.count[row]));
      }
    }
  }

  template <class TextOf>
  std::string joined(const TextOf& text_of) const {
    std::string all;
    for (const Key key : keys_)
      append_key(all, observables_.key_names[key.of_data], std::string(text_of(key)));
    return all;
  }
  std::string describe(std::size_t group) const {
    std::vector<std::string> parts(keys_.size());
    std::ranges::transform(keys_, parts.begin(), [&](Key key) {
      return fmt::format("{} = {}", observables_.key_names[key.of_data],
                         observables_.keys[key.of_data][group]);
    });
    return fmt::format(" with {}", fmt::join(parts, ", "));
  }

  double width(std::size_t row) const { return given_.hi[row] - given_.lo[row]; }
  /// Whether one bin begins where the one before it ends.
  bool adjoin(std::size_t before, std::size_t row) const {
    const double gap = (given_.lo[row] - given_.hi[before]) / std::min(width(before), width(row));
    if (gap >= -table::kRoundingOfEdges) return gap <= table::kRoundingOfEdges;
    refuse(
        fmt::format("the bins of rows {} and {} overlap. If they are for different groups, the data need the "
                    "same keys, from --group-by, --bin-by or --split-by",
                    std::min(before, row) + 1, std::max(before, row) + 1));
  }

  Curve curve_of(Rows rows, const std::string& with_keys) const {
    Curve curve;
    for (const std::size_t row : rows) curve.events += given_.count[row];
    if (curve.events == 0) {
      refuse(fmt::format("it has no {}{}; give it some{}", rows.empty() ? "row" : "count above 0 in any row",
                         with_keys, with_keys.empty() ? "" : ", or leave that group out with --where"));
    }
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return given_.lo[row]; });
    std::size_t first = 0;
    for (std::size_t end = 1; end <= rows.size(); ++end) {
      if (end < rows.size() && adjoin(rows[end - 1], rows[end])) continue;
      add_run(std::span(rows).subspan(first, end - first), curve);
      first = end;
    }
    add_masses(curve.knots);
    curve.pitch = find_pitch(curve.knots);
    return curve;
  }

  /// Of bins that adjoin. A linear template is level in the outer halves of the first and the last.
  void add_run(std::span<const std::size_t> rows, Curve& curve) const {
    const auto height = [&](std::size_t i) { return given_.count[rows[i]] / curve.events / width(rows[i]); };
    const auto centre = [&](std::size_t i) { return std::midpoint(given_.lo[rows[i]], given_.hi[rows[i]]); };
    std::vector<Knot>& knots = curve.knots;
    knots.push_back({.place = given_.lo[rows.front()], .value = height(0), .step = height(0)});
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (is_linear_) {
        const double slope =
            i + 1 < rows.size() ? (height(i + 1) - height(i)) / (centre(i + 1) - centre(i)) : 0;
        knots.push_back(
            {.place = centre(i), .value = height(i), .slope = slope, .bend = slope - knots.back().slope});
      } else if (i > 0) {
        knots.push_back({.place = given_.lo[rows[i]], .value = height(i), .step = height(i) - height(i - 1)});
      }
    }
    knots.push_back({.place = given_.hi[rows.back()], .step = -height(rows.size() - 1)});
  }

  const Template& given_;
  bool is_linear_;
  const Observables& observables_;
  std::vector<Key> keys_;
};

struct BoundTemplate {
  std::shared_ptr<const TemplateCurves> curves;
  std::array<Given, kTemplateFacts> facts;
};

double fact_of(const TemplateCurves& bound, int number, int fact) {
  constexpr double kQuartilesOfNormal = 1.349;
  const Curve& curve = bound.curves[number];
  return fact == kCurveNumber ? number
         : fact == kTemplateCentre
             ? quantile_of(curve, 0.5)
             : (quantile_of(curve, 0.75) - quantile_of(curve, 0.25)) / kQuartilesOfNormal;
}

BoundTemplate with_facts(TemplateCurves curves, Model& model) {
  BoundTemplate bound;
  for (int fact = 0; fact < kTemplateFacts; ++fact) {
    if (curves.curves.size() == 1) {
      bound.facts[fact].value = fact_of(curves, 0, fact);
      continue;
    }
    std::vector<double> values(curves.curve_of_group.size());
    std::ranges::transform(curves.curve_of_group, values.begin(),
                           [&](int number) { return fact_of(curves, number, fact); });
    bound.facts[fact].column = static_cast<int>(model.group_values.size());
    model.group_values.push_back(std::make_shared<const std::vector<double>>(std::move(values)));
  }
  bound.curves = std::make_shared<const TemplateCurves>(std::move(curves));
  return bound;
}

/// The search takes a narrow template that can move, and one that a part delays, as any other peak.
bool is_drawn(const Factor& factor, Interval window) {
  constexpr double kWidthsInRange = 6;
  constexpr double kWidthsInWindow = 8;
  const std::vector<PlacedPart> parts = placed_parts(factor.shape->parts);
  if (parts.empty()) return true;
  if (factor.curves->curves.empty() || std::ranges::count(parts, kNone, &PlacedPart::location) > 0)
    return false;
  const Interval range = factor.curves->curves.front().view().range();
  return fact_of(*factor.curves, 0, kTemplateWidth) >
         std::min((range.hi - range.lo) / kWidthsInRange, (window.hi - window.lo) / kWidthsInWindow);
}

}  // namespace

int first_template_fact(const Factor& factor) {
  return factor.first + static_cast<int>(factor.parameters.size()) - kTemplateFacts;
}

void bind_templates(const Observables& observables, Layout& layout, Model& model) {
  std::map<std::pair<const Template*, bool>, BoundTemplate> known;
  for (Form& form : model.forms) {
    for (Factor& factor : form.factors) {
      const Template* given = factor.shape->histogram.get();
      if (given == nullptr) continue;
      const bool is_linear = moves_template(*factor.shape);
      BoundTemplate& bound = known[{given, is_linear}];
      if (bound.curves == nullptr)
        bound = with_facts(TemplateBinder(*given, is_linear, observables).bind(), model);
      factor.curves = bound.curves;
      factor.is_drawn = layout.columns == 1 && is_drawn(factor, layout.bounds[0]);
      if (factor.is_drawn) layout.components[&form - model.forms.data()].is_peak = false;
      for (int fact = 0; fact < kTemplateFacts; ++fact)
        model.rules[first_template_fact(factor) + fact].fixed = bound.facts[fact];
    }
  }
}

}  // namespace bellfit::model
