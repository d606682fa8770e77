#include "plot/samples.hpp"

#include "options/parse_options.hpp"

#include <cmath>

namespace bellfit::test {

inference::GroupView Sample::view() const {
  return {{values.begin(), values.end()}, weights, {errors.begin(), errors.end()}, {}, {}, {}};
}

Sample normal_sample(std::mt19937_64& random, int events, int columns, double rho) {
  std::normal_distribution<double> normal;
  Sample sample{std::vector<std::vector<double>>(columns)};
  for (int event = 0; event < events; ++event) {
    double value = normal(random);
    for (std::vector<double>& column : sample.values) {
      column.push_back(value);
      value = rho * value + std::sqrt(1 - rho * rho) * normal(random);
    }
  }
  return sample;
}

std::vector<double> fitted_gaussian(const Sample& sample) {
  const inference::GroupView events = sample.view();
  const auto average = [&](const auto& term) {
    long double sum = 0;
    long double weight = 0;
    for (std::size_t event = 0; event < events.size(); ++event) {
      sum += events.weight(event) * term(event);
      weight += events.weight(event);
    }
    return static_cast<double>(sum / weight);
  };
  std::vector<double> fit;
  const auto covariance = [&](int a, int b) {
    return average([&](std::size_t event) {
      return (sample.values[a][event] - fit[a]) * (sample.values[b][event] - fit[b]);
    });
  };
  const int columns = sample.values.size();
  for (int a = 0; a < columns; ++a)
    fit.push_back(average([&](std::size_t event) { return sample.values[a][event]; }));
  for (int a = 0; a < columns; ++a) fit.push_back(std::sqrt(covariance(a, a)));
  for (int a = 0; a < columns; ++a) {
    for (int b = a + 1; b < columns; ++b)
      fit.push_back(covariance(a, b) / (fit[columns + a] * fit[columns + b]));
  }
  fit.push_back(1);
  return fit;
}

std::vector<std::string> column_names(std::size_t columns) {
  const std::vector<std::string> names{"x", "y", "z", "u", "v", "w", "s", "t"};
  return {names.begin(), names.begin() + columns};
}

model::Model model_for(const Sample& sample, const ModelOptions& options, const std::vector<Interval>& window,
                       Weighting weighting) {
  return model::make_model(options::parse_model(options), {column_names(sample.values.size()), window,
                                                           !sample.errors.empty(), false, weighting});
}

}  // namespace bellfit::test
