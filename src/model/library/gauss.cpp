#include "model/library/library.hpp"
#include "model/library/normal.hpp"

namespace bellfit::model::library {
namespace {

std::vector<ParameterInfo> gauss_parameters(std::span<const std::string> columns, int /*order*/) {
  const int count = static_cast<int>(columns.size());
  std::vector<ParameterInfo> all;
  all.reserve(count + math::triangle(count));
  for (int c = 0; c < count; ++c)
    all.push_back(
        {"mean_" + columns[c], Role::kLocation, count + c, kNone, false, c, 0, /*has_natural_chart=*/true});
  for (int c = 0; c < count; ++c)
    all.push_back({"sigma_" + columns[c], Role::kWidth, c, kNone, false, c, 0, /*has_natural_chart=*/true});
  for (int a = 0; a < count; ++a) {
    for (int b = a + 1; b < count; ++b)
      all.push_back(
          {"rho_" + columns[a] + "_" + columns[b], Role::kCorrelation, count + a, count + b, false, a, b});
  }
  return all;
}

Symbols gauss_start(const RoughShape& rough) {
  constexpr double kLeastWidth = 0.3;  // of the errors
  Symbols values;
  for (const RoughColumn& own : rough.columns) values.push_back(own.centre);
  for (const RoughColumn& own : rough.columns)
    values.push_back(
        max(sqrt(max(own.width * own.width - own.error * own.error, 0)), kLeastWidth * own.error));
  values.insert(values.end(), rough.correlations.begin(), rough.correlations.end());
  return values;
}

}  // namespace

ShapeInfo gauss() {
  return {.name = "gauss",
          .formula = "exp(-z^2/2); in several columns, with the covariance rho_x_y*sigma_x*sigma_y",
          .kind = ShapeInfo::kPeak,
          .reach = ShapeInfo::kAnyWindow,
          .errors = ErrorsAre::kConvolved,
          .parameters = gauss_parameters,
          .density = [](const Site& site) { return Density{Normal(site).log_density()}; },
          .log_mass = [](const Site& site, SymbolBox box) { return Normal(site).log_mass(box); },
          .start = gauss_start,
          .landmarks =
              [](const Site& site) {
                return Landmarks{.stretch = {{site.parameters[0], Normal(site).factor()[0]}}};
              },
          .most_columns = kMaxColumns};
}

}  // namespace bellfit::model::library
