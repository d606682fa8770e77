#include "inference/toys/toy_summary.hpp"

#include <cmath>
#include <numeric>

namespace bellfit::inference {

using engine::FitColumns;

Matrix pulls_of(const Fits& fits, const Fitter& fitter, const Truths& truths) {
  Matrix pulls(std::ssize(truths.front()), fits.size());
  for (std::int64_t p = 0; p < pulls.columns(); ++p) {
    const std::span<const double> values = fits.columns[FitColumns::kValues + p];
    const std::span<const double> errors = fits.columns[fitter.places().errors + p];
    for (std::int64_t row = 0; row < fits.size();) {
      for (const std::vector<double>& truth : truths) {
        const bool has_pull = fits.status(row) == Status::kOk && errors[row] > 0;
        pulls[p][row] = has_pull ? (values[row] - truth[p]) / errors[row] : math::kNaN;
        ++row;
      }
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

ToySummary::ToySummary(const Fitter& fitter, const Truths& truths) : fitter_(fitter), truths_(truths) {
  for (const int p : fitter.largest().shown()) {
    const bool is_repeated = fitter.joint() == nullptr || fitter.largest().kinships[p].is_repeated;
    for (int sample = 0; sample < (is_repeated ? 1 : std::ssize(truths)); ++sample)
      tallies_.push_back({p, sample});
  }
}

std::vector<std::string> ToySummary::names() {
  return {"parameter", "true", "mean", "pull_mean", "pull_width", "coverage", "ok", "at_limit", "failed"};
}

bool ToySummary::covers(const Fits& fits, const Tally& tally, std::int64_t row) const {
  const FitColumns places = fitter_.places();
  const int parameter = tally.parameter;
  const double truth = truths_[tally.sample][parameter];
  if (fitter_.options().intervals) {
    return fits.columns[places.lower + parameter][row] <= truth &&
           truth <= fits.columns[places.upper + parameter][row];
  }
  const double distance = std::abs(fits.columns[FitColumns::kValues + parameter][row] - truth);
  return distance == 0 || distance <= fits.columns[places.errors + parameter][row];
}

void ToySummary::add(const Fits& fits, const Matrix& pulls) {
  for (std::int64_t first = 0; first < fits.size(); first += std::ssize(truths_)) {
    if (!is_maximum(fits.status(first))) continue;
    for (Tally& tally : tallies_) {
      const std::int64_t row = first + tally.sample;
      tally.values.add(fits.columns[FitColumns::kValues + tally.parameter][row]);
      tally.pulls.add(pulls[tally.parameter][row]);
      tally.covered += covers(fits, tally, row) ? 1 : 0;
    }
  }
}

void ToySummary::write(const FitSummary& statuses, std::int64_t sets, Sink& sink) const {
  const model::JointModel* joint = fitter_.joint();
  const auto maxima = static_cast<double>(statuses.maxima());
  TextColumn parameters;
  Matrix numbers(std::ssize(names()) - 1, std::ssize(tallies_));
  for (std::size_t line = 0; line < tallies_.size(); ++line) {
    const Tally& tally = tallies_[line];
    const int p = tally.parameter;
    const model::Model& model =
        joint != nullptr ? joint->kinds[joint->kind_of_key[tally.sample]] : fitter_.largest();
    const bool is_fixed = p < model.layout->parameter_count && model.layout->parameters[p].is_fixed();
    parameters.push_back(joint != nullptr ? joint->name_in(tally.sample, p) : model.parameter_names[p]);
    const double row[] = {truths_[tally.sample][p],
                          tally.values.mean(),
                          tally.pulls.mean(),
                          tally.pulls.deviation(),
                          is_fixed || std::isnan(truths_[tally.sample][p])
                              ? math::kNaN
                              : static_cast<double>(tally.covered) / maxima,
                          static_cast<double>(statuses.count(Status::kOk)),
                          static_cast<double>(statuses.count(Status::kAtLimit)),
                          static_cast<double>(sets) - maxima};
    for (std::int64_t column = 0; column < numbers.columns(); ++column) numbers[column][line] = row[column];
  }
  std::vector<std::int64_t> order(tallies_.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<ColumnView> views{{.texts = &parameters, .index = order}};
  numbers.append_views(views);
  sink.write(numbers.rows(), views);
}

}  // namespace bellfit::inference
