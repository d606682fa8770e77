#pragma once

#include <algorithm>

#include "engine/backend.hpp"
#include "math/indices.hpp"
#include "model/joint/joint_model.hpp"

namespace bellfit::inference {

/// Some joint fits, with a row for each sample of each.
struct JointBatch {
  std::vector<std::int64_t> first_rows{0};  ///< of each fit, and then the end
  std::vector<std::int64_t> leads;          ///< for each fit, the row with the most events
  std::vector<std::int64_t> groups;         ///< by row, among the back end's
  std::vector<int> keys;                    ///< by row
  std::vector<int> kinds;                   ///< by row
  std::vector<double> sizes;                ///< by row: its events, or the sum of its counts

  std::int64_t fit_count() const { return std::ssize(leads); }
  std::int64_t row_count() const { return first_rows.back(); }
  math::Indices rows_of(std::int64_t fit) const { return {first_rows[fit], first_rows[fit + 1]}; }
  double size_of(std::int64_t fit) const {
    double sum = 0;
    for (const std::int64_t row : rows_of(fit)) sum += sizes[row];
    return sum;
  }

  void add_row(const model::JointModel& joint, std::int64_t group, int key, double size) {
    groups.push_back(group);
    keys.push_back(key);
    kinds.push_back(joint.kind_of_key[key]);
    sizes.push_back(size);
  }
  /// Of the rows that have been added since the last.
  void end_fit() {
    leads.push_back(largest_between(first_rows.back(), std::ssize(groups)));
    first_rows.push_back(std::ssize(groups));
  }
  /// Gives the rows other sizes, and with them the fits other leads.
  void weigh(std::span<const double> new_sizes) {
    sizes.assign(new_sizes.begin(), new_sizes.end());
    for (std::int64_t fit = 0; fit < fit_count(); ++fit)
      leads[fit] = largest_between(first_rows[fit], first_rows[fit + 1]);
  }
  std::int64_t largest_between(std::int64_t first, std::int64_t end) const {
    return std::max_element(sizes.begin() + first, sizes.begin() + end) - sizes.begin();
  }
  void add_fit_of(const model::JointModel& joint, const JointBatch& other, std::int64_t fit) {
    for (const std::int64_t row : other.rows_of(fit))
      add_row(joint, other.groups[row], other.keys[row], other.sizes[row]);
    end_fit();
  }
};

/// Sets a variable of a sample's model, which is all the parameters that equal `leader`. `set(p)` refers to
/// each.
template <class Set>
void set_variable(const model::Model& model, int leader, double value, const Set& set) {
  const int variable = model.layout->parameters[leader].variable;
  if (variable != model::kNone && model.layout->variables[variable].copies == 1)
    return void(set(leader) = value);
  for (int p = 0; p < model.layout->parameter_count; ++p) {
    if (model.rules[p].leader == leader) set(p) = value;
  }
}

}  // namespace bellfit::inference
