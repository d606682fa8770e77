#include "plot/fitted_groups.hpp"

#include "bellfit/errors.hpp"
#include "inference/fit/refitter.hpp"
#include "model/complete_set.hpp"
#include "model/parameter_map.hpp"
#include "text/messages.hpp"

namespace bellfit::plot {

FittedGroups::FittedGroups(const inference::Session& session, const inference::Fitter& fitter,
                           const Results& rows)
    : session_(session), fitter_(fitter), rows_(rows) {
  if (session.began_on_gpu()) throw InputError("a picture needs its events in host memory; copy them there");
  const auto is_there = [&](const std::string& name) { return std::ssize(column(name)) == size(); };
  if (size() > session.group_count() || std::ssize(rows.texts("status")) != size() ||
      !std::ranges::all_of(largest().names_of(largest().shown()), is_there))
    throw InputError("these rows are no fit of this model to these events");
  if (fitter.joint() != nullptr) read_samples(*fitter.joint());
}

void FittedGroups::read_samples(const model::JointModel& joint) {
  const bool has_guests =
      std::ranges::any_of(joint.kinds, [](const model::Model& kind) { return kind.guest_count > 0; });
  for (std::int64_t fit = 0; std::ssize(kinds_) < size(); ++fit) {
    inference::JointBatch samples;
    session_.add_fit(joint, fit, samples);
    kinds_.insert(kinds_.end(), samples.kinds.begin(), samples.kinds.end());
    if (std::ssize(kinds_) > size()) throw InputError("these rows lack some samples of their last fit");
    if (!has_guests) continue;
    inference::FitPoint point;
    for (const std::int64_t row : samples.groups)
      std::copy_n(cells_of(model_of(row), row, "").begin(), largest().layout->parameter_count,
                  std::back_inserter(point));
    inference::seat_guests(joint, samples, point);
    seated_.insert(seated_.end(), point.begin(), point.end());
  }
}

std::span<const double> FittedGroups::column(std::string_view name) const {
  const std::vector<std::string>& names = rows_.names();
  const auto found = std::find(names.begin() + std::min(std::ssize(session_.key_names()), std::ssize(names)),
                               names.end(), name);
  return found == names.end() ? std::span<const double>() : rows_.numbers_at(found - names.begin());
}

Status FittedGroups::status(std::int64_t row) const {
  const auto* found = std::ranges::find(kStatusNames, rows_.texts("status")[row]);
  if (found == kStatusNames.end()) throw InputError("these rows have a status that no fit gives");
  return static_cast<Status>(found - kStatusNames.begin());
}

/// Of a range of counts, it is the smallest that has all the row's values.
const model::Model& FittedGroups::model_of(std::int64_t row) const {
  const std::vector<model::Model>& models = fitter_.models();
  if (!kinds_.empty() || models.size() == 1) return models[kinds_.empty() ? 0 : kinds_[row]];
  // The last fraction of the row's own model has a column too, if it is not the largest model's last.
  const auto known = [&](const model::Model& model) {
    const std::vector<double> cells = cells_of(model, row, "");
    int count = 0;
    for (int p = 0; p < model.layout->parameter_count; ++p)
      count += std::isnan(cells[p]) || model.layout->parameters[p].role == model::Role::kAmplitude ? 0 : 1;
    return count;
  };
  return *std::ranges::find(models, known(largest()), known);
}

std::vector<double> FittedGroups::cells_of(const model::Model& model, std::int64_t row,
                                           std::string_view suffix) const {
  std::vector<double> cells(model.layout->result_count(), math::kNaN);
  for (const int p : model.shown()) {
    if (const auto own = column(model.parameter_names[p] + std::string(suffix)); !own.empty())
      cells[p] = own[row];
  }
  return cells;
}

/// What the table does not show is fixed, or follows from what it does.
std::vector<double> FittedGroups::values_of(const model::Model& model, std::int64_t row) const {
  const model::Layout& layout = *model.layout;
  std::vector<double> values = cells_of(model, row, "");
  if (!seated_.empty())
    std::copy_n(&seated_[row * layout.parameter_count], layout.parameter_count, values.begin());
  std::vector<double> whole = values;
  for (int p = 0; p < layout.parameter_count; ++p) {
    if (std::isnan(whole[p]))
      whole[p] = layout.parameters[p].is_fixed() ? layout.fixed_value(row, p) : values[model.rules[p].leader];
  }
  if (layout.balances_fractions) model::fill_last_fraction(layout, math::Vector(whole.data()));
  model::HostMap(layout).apply(math::Vector(whole.data()));
  const std::vector<int> shown = model.shown();
  for (int p = 0; p < layout.parameter_count; ++p) {
    if (std::ranges::count(shown, p) == 0) values[p] = whole[p];
  }
  return values;
}

FittedGroup FittedGroups::operator[](std::int64_t row) const {
  const model::Model& model = model_of(row);
  const auto figure = [&](std::string_view name) {
    return column("p_value").empty() ? math::kNaN : column(name)[row];
  };
  return {text::key_text(session_.key_names(), session_.keys(), row),
          model,
          session_.events_of(row),
          status(row),
          values_of(model, row),
          cells_of(model, row, "_err"),
          fitter_.options().gof ? inference::GoodnessOfFit{figure("chi2"), figure("ndf"), figure("p_value")}
                                : inference::GoodnessOfFit{}};
}

}  // namespace bellfit::plot
