#include "inference/toys/toy_summary.hpp"

#include <cmath>
#include <numeric>

namespace bellfit::inference {

using engine::FitColumns;

Matrix pulls_of(const Fits& fits, const Fitter& fitter, std::span<const double> truth) {
  Matrix pulls(std::ssize(truth), fits.size());
  for (std::int64_t p = 0; p < pulls.columns(); ++p) {
    const std::span<const double> values = fits.columns[FitColumns::kValues + p];
    const std::span<const double> errors = fits.columns[fitter.places().errors + p];
    for (std::int64_t row = 0; row < fits.size(); ++row) {
      const bool has_pull = fits.status(row) == Status::kOk && errors[row] > 0;
      pulls[p][row] = has_pull ? (values[row] - truth[p]) / errors[row] : math::kNaN;
    }
  }
  return pulls;
}

void ToySummary::Moments::add(double value) {
  if (!std::isfinite(value)) return;
  const double step = value - centre;
  centre += step / ++count;
  scatter += step * (value - centre);
}

double ToySummary::Moments::deviation() const {
  return count > 1 ? std::sqrt(scatter / (count - 1)) : math::kNaN;
}

std::vector<std::string> ToySummary::names() {
  return {"parameter", "true", "mean", "pull_mean", "pull_width", "coverage", "ok", "at_limit", "failed"};
}

bool ToySummary::covers(const Fits& fits, int parameter, std::int64_t row) const {
  const FitColumns places = fitter_.places();
  const double truth = truth_[parameter];
  if (fitter_.options().intervals) {
    return fits.columns[places.lower + parameter][row] <= truth &&
           truth <= fits.columns[places.upper + parameter][row];
  }
  const double distance = std::abs(fits.columns[FitColumns::kValues + parameter][row] - truth);
  return distance == 0 || distance <= fits.columns[places.errors + parameter][row];
}

void ToySummary::add(const Fits& fits, const Matrix& pulls) {
  for (std::int64_t row = 0; row < fits.size(); ++row) {
    for (int p = 0; p < std::ssize(tallies_) && is_maximum(fits.status(row)); ++p) {
      tallies_[p].values.add(fits.columns[FitColumns::kValues + p][row]);
      tallies_[p].pulls.add(pulls[p][row]);
      tallies_[p].covered += covers(fits, p, row) ? 1 : 0;
    }
  }
}

void ToySummary::write(const FitSummary& statuses, std::int64_t sets, Sink& sink) const {
  const model::Model& model = fitter_.largest();
  const auto maxima = static_cast<double>(statuses.maxima());
  TextColumn parameters;
  const std::vector<int> shown = model.shown();
  Matrix numbers(std::ssize(names()) - 1, std::ssize(shown));
  for (std::size_t line = 0; line < shown.size(); ++line) {
    const int p = shown[line];
    const bool is_fixed = p < model.layout->parameter_count && model.layout->parameters[p].is_fixed();
    parameters.push_back(model.parameter_names[p]);
    const Tally& tally = tallies_[p];
    const double row[] = {truth_[p],
                          tally.values.mean(),
                          tally.pulls.mean(),
                          tally.pulls.deviation(),
                          is_fixed ? math::kNaN : static_cast<double>(tally.covered) / maxima,
                          static_cast<double>(statuses.count(Status::kOk)),
                          static_cast<double>(statuses.count(Status::kAtLimit)),
                          static_cast<double>(sets) - maxima};
    for (std::int64_t column = 0; column < numbers.columns(); ++column) numbers[column][line] = row[column];
  }
  std::vector<std::int64_t> order(shown.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<ColumnView> views{{.texts = &parameters, .index = order}};
  numbers.append_views(views);
  sink.write(numbers.rows(), views);
}

}  // namespace bellfit::inference
