#include "inference/toys/bin_drawer.hpp"

#include <algorithm>
#include <numeric>

#include "bellfit/errors.hpp"
#include "math/draw.hpp"
#include "model/formulas/host_formulas.hpp"

namespace bellfit::inference {

BinDrawer::BinDrawer(const table::BinGrid& grid, const model::Layout& layout, std::span<const double> truth)
    : contents_(grid.size()), sums_(grid.size()) {
  const std::span window(layout.bounds, layout.columns);
  const model::Circumstances circumstances{truth, window, {}, {}};
  std::vector<Interval> box(layout.columns);
  for (int k = 0; k < layout.component_count; ++k) {
    const double amplitude = truth[layout.components[k].amplitude()];
    if (amplitude == 0) continue;
    const double whole = model::log_mass_in(window, layout, k, circumstances);
    for (std::int64_t bin = 0; bin < grid.size(); ++bin) {
      for (std::size_t c = 0; c < box.size(); ++c) box[c] = grid.side(bin, c);
      contents_[bin] += amplitude * std::exp(model::log_mass_in(box, layout, k, circumstances) - whole);
    }
  }
  if (!std::ranges::all_of(contents_, [](double content) { return content >= 0 && std::isfinite(content); }))
    throw InputError("at the true values the model is negative or not finite in some bin; change them");
  std::partial_sum(contents_.begin(), contents_.end(), sums_.begin());
}

std::int64_t BinDrawer::draw(std::uint64_t seed, std::int64_t set, std::optional<std::int64_t> events,
                             std::span<double> counts) const {
  const auto random_of = [&](std::uint64_t index) {
    return math::Random(seed, math::Purpose::kEvent, set, index);
  };
  if (events) {
    for (std::int64_t event = 0; event < *events; ++event)
      ++counts[std::upper_bound(sums_.begin(), sums_.end() - 1, random_of(event).uniform() * sums_.back()) -
               sums_.begin()];
    return *events;
  }
  std::int64_t sum = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    math::Random random = random_of(bin);
    const std::int64_t count = math::draw_poisson(random, contents_[bin]);
    counts[bin] += static_cast<double>(count);
    sum += count;
  }
  return sum;
}

}  // namespace bellfit::inference
