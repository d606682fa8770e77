#include "inference/search/toy_cls.hpp"

#include <algorithm>
#include <cmath>

#include "math/portable.hpp"

namespace bellfit::inference {

double Ensemble::reached_by(double share) const {
  std::vector<double> known = q;
  std::erase_if(known, [](double value) { return std::isnan(value); });
  if (known.empty()) return math::kNaN;
  const auto place = known.begin() + std::llround(share * static_cast<double>(known.size() - 1));
  std::ranges::nth_element(known, place, std::greater());
  return *place;
}

double exclusion_by_toys(double q, const Ensemble& without, const Ensemble& with_signal) {
  if (!(q > kTieTolerance)) return std::isnan(q) ? q : 0;
  const bool has_both = !with_signal.q.empty();
  double under_signal = 0;
  double under_background = 0;
  for (const Ensemble* toys : {&without, &with_signal}) {
    for (std::size_t toy = 0; toy < toys->q.size(); ++toy) {
      if (!(toys->q[toy] >= q - kTieTolerance) || std::isnan(toys->log_ratios[toy])) continue;
      const double ratio = std::exp(toys->log_ratios[toy]);
      under_signal += has_both ? 1 / (1 + 1 / ratio) : ratio;
      under_background += has_both ? 1 / (1 + ratio) : 1;
    }
  }
  return std::log(under_background / under_signal);
}

}  // namespace bellfit::inference
