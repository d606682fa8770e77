#include "inference/joint/start_models.hpp"

#include <algorithm>

#include "model/lowering/lower.hpp"
#include "model/table_writer.hpp"

namespace bellfit::inference {
namespace {

using model::kNone;

std::vector<int> places_in(const model::Model& general, const model::Model& ordinary) {
  std::vector<int> places;
  for (const std::string& name : ordinary.parameter_names) {
    const auto found = std::ranges::find(general.parameter_names, name);
    places.push_back(found != general.parameter_names.end()
                         ? static_cast<int>(found - general.parameter_names.begin())
                         : kNone);
  }
  return places;
}

/// Pooled events belong to no one sample, and so have no use for what differs by sample, as a toy's
/// constraints do. They take the first one's templates.
engine::SharedLayout pooled_layout(model::Model model) {
  if (model.group_values.empty() && model.layout->constraint_count == 0) return model.layout;
  for (int p = 0; p < std::ssize(model.rules); ++p) {
    model::Rule& rule = model.rules[p];
    if (rule.fixed && rule.fixed->column != kNone) {
      const bool is_of_template = std::ranges::count(model.visible, rule.leader) == 0;
      rule.fixed = is_of_template
                       ? std::optional(model::Given{model.group_values[rule.fixed->column]->front()})
                       : std::nullopt;
    }
    if (rule.start && rule.start->column != kNone) rule.start.reset();
    rule.constraint.reset();
  }
  model.group_values.clear();
  return model::lower(model);
}

/// The common variables follow the model's own columns of values by group. The table itself comes later.
engine::SharedLayout held_layout(model::Model model) {
  const int first_column = static_cast<int>(model.group_values.size());
  for (int p = 0; p < std::ssize(model.rules); ++p) {
    const model::Kinship kinship = model.kinships[p];
    if (kinship.common != kNone && kinship.is_repeated)
      model.rules[p].fixed = model::Given{.column = first_column + kinship.common};
  }
  model.group_values.assign(first_column + model.common.size(), std::make_shared<std::vector<double>>(1));
  model.common.clear();
  model.kinships.clear();
  model.derived.clear();
  return model::lower(model);
}

std::vector<StartModels::Swap> find_swaps(const model::JointModel& joint) {
  constexpr std::size_t kMostSwaps = 6;
  const model::Model& general = joint.general();
  const model::Layout& apart = *joint.apart.back().layout;
  const auto is_shared = [&](int k, int place) {
    return general.kinships[general.layout->components[k].first + place].common != kNone;
  };
  std::vector<StartModels::Swap> swaps;
  for (int second = 0; second < apart.component_count; ++second) {
    for (int first = 0; first < second && swaps.size() < kMostSwaps; ++first) {
      const int size = general.layout->components[first].size;
      if (apart.identities[first].kind == kNone ||
          apart.identities[first].kind != apart.identities[second].kind ||
          size != general.layout->components[second].size)
        continue;
      bool differs = false;
      for (int place = 0; place <= size; ++place)
        differs |= is_shared(first, place) != is_shared(second, place);
      if (differs) swaps.push_back({first, second});
    }
  }
  return swaps;
}

}  // namespace

StartModels::StartModels(const model::JointModel& joint)
    : joint(joint),
      pooled{pooled_layout(joint.apart.back()), places_in(joint.general(), joint.apart.back())},
      swaps(find_swaps(joint)) {
  const auto tie_count = [](const model::Model& model) {
    return std::ranges::count_if(model.visible, [&](int p) {
      return !model.is_guest(p) && !model.rules[p].is_free() && !model.rules[p].fixed;
    });
  };
  for (int kind = 0; kind < std::ssize(joint.kinds); ++kind) {
    apart.push_back({joint.apart[kind].layout, places_in(joint.general(), joint.apart[kind])});
    leans_on_others.push_back(tie_count(joint.kinds[kind]) != tie_count(joint.apart[kind]));
    const bool is_used = std::ranges::count(joint.kind_of_key, kind) > 0;
    held_.push_back(is_used ? held_layout(joint.kinds[kind]) : nullptr);
  }
}

engine::SharedLayout StartModels::held_at(int kind, engine::Range groups,
                                          const std::function<const double*(std::int64_t)>& values) const {
  const auto layout = std::make_unique<model::Layout>(*held_[kind]);
  std::vector<double> table;
  table.reserve(groups.count * layout->group_columns);
  for (std::int64_t group = groups.first; group < groups.first + groups.count; ++group) {
    for (const auto& column : joint.kinds[kind].group_values)
      table.push_back((*column)[group % std::ssize(*column)]);
    const double* common = values(group);
    for (int a = 0; a < joint.common_count(); ++a)
      table.push_back(common != nullptr ? common[a] : math::kNaN);
  }
  model::TableWriter tables(*layout);
  layout->group_values = tables.add(table);
  layout->first_group = groups.first;
  layout->group_rows = groups.count;
  return model::share_layout(*layout, tables.take());
}

int StartModels::swapped(int parameter, Swap swap) const {
  const model::Layout& layout = *joint.general().layout;
  const int k = layout.parameters[parameter].component;
  if (parameter >= layout.component_parameter_count || (k != swap.first && k != swap.second))
    return parameter;
  return parameter - layout.components[k].first +
         layout.components[k == swap.first ? swap.second : swap.first].first;
}

}  // namespace bellfit::inference
