#include "inference/toys/joint_truth.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "bellfit/errors.hpp"
#include "inference/toys/truth.hpp"
#include "model/keyed_names.hpp"
#include "options/parse_options.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

model::SampleKeys keys_to_draw(const SimulationOptions& options) {
  model::SampleKeys keys(options.split_by, /*has_groups=*/false);
  for (const std::string& key : options.samples) {
    if (const int before = keys.size(); keys.add(key) < before || key.empty())
      throw InputError(
          fmt::format("--split-by {}: the key '{}' is empty or repeated", options.split_by, key));
  }
  for (const NamedValue& given :
       options.samples.empty() ? options::parse_truth(options) : std::vector<NamedValue>()) {
    if (const auto parts = model::split_keyed(given.name)) keys.add(parts->key);
  }
  if (options.samples.empty() && !options.model.efficiency.empty()) keys.imply_passing();
  if (keys.size() == 0)
    throw InputError(fmt::format("--split-by {0}: name the samples, as in --split-by {0}=a,b or {0}=1..100",
                                 options.split_by));
  if (!options.model.efficiency.empty()) keys.complete_outcomes();
  return keys;
}

/// LABEL.efficiency and LABEL.total stand for the two yields.
void replace_efficiency(const model::JointModel& joint, std::vector<NamedValue>& given) {
  const model::Model& general = joint.general();
  const std::span names = std::span(general.parameter_names).subspan(general.layout->parameter_count, 2);
  double values[2] = {math::kNaN, math::kNaN};
  std::erase_if(given, [&](const NamedValue& own) {
    const auto place = text::try_find_name(own.name, names);
    if (place) values[*place] = own.value;
    return place.has_value();
  });
  const auto [efficiency, total] = values;
  if (std::isnan(efficiency) && std::isnan(total)) return;
  if (!(efficiency >= 0 && efficiency <= 1 && total >= 0))
    throw InputError(
        fmt::format("--true: give both {}, from 0 to 1, and {}, or else the two yields", names[0], names[1]));
  const auto term =
      std::ranges::find(general.labels, names[1].substr(0, names[1].rfind('.'))) - general.labels.begin();
  const std::string& yield = general.parameter_names[general.layout->terms[term]];
  given.push_back({model::keyed(yield, joint.keys[joint.keys.outcomes().pass]), efficiency * total});
  given.push_back({model::keyed(yield, joint.keys[joint.keys.outcomes().fail]), total - efficiency * total});
}

/// For each key, the values that it is given, in order. One without a key passes over the samples in which
/// the parameter is tied or fixed apart.
std::vector<std::vector<NamedValue>> values_by_key(const model::JointModel& joint,
                                                   std::span<const NamedValue> given) {
  const model::Model& general = joint.general();
  std::vector<std::vector<NamedValue>> by_key(joint.keys.size());
  std::vector<std::vector<NamedValue>> keyed(joint.keys.size());
  for (const NamedValue& own : given) {
    const std::string context = fmt::format("--true {}={}", own.name, own.value);
    const auto place = text::try_find_name(own.name, general.known_names);
    const auto parts =
        place && !general.is_guest(general.visible[*place]) ? std::nullopt : model::split_keyed(own.name);
    if (parts) {
      keyed[joint.keys.find(parts->key, context)].push_back({std::string(parts->name), own.value});
      continue;
    }
    const int p = general.find(own.name, context);
    for (int key = 0; key < joint.keys.size(); ++key) {
      if (joint.kinds[joint.kind_of_key[key]].rules[p].is_free() || !general.rules[p].is_free())
        by_key[key].push_back(own);
    }
  }
  for (int key = 0; key < joint.keys.size(); ++key)
    by_key[key].insert(by_key[key].end(), keyed[key].begin(), keyed[key].end());
  return by_key;
}

}  // namespace

model::JointModel joint_model_to_draw(const SimulationOptions& options, std::vector<Formula> derive) {
  const model::SampleKeys keys = keys_to_draw(options);
  TextColumn texts;
  for (int key = 0; key < keys.size(); ++key) texts.push_back(keys[key]);
  model::Observables observables = observables_of(options);
  observables.key_names = {&options.split_by, 1};
  observables.keys = {&texts, 1};
  model::JointModel joint =
      model::make_joint_model(options::parse_model(options.model), observables, keys, std::move(derive));
  check_drawable(joint.general());
  return joint;
}

std::vector<std::vector<double>> read_joint_truth(const SimulationOptions& options,
                                                  const model::JointModel& joint) {
  std::vector<NamedValue> given = options::parse_truth(options);
  if (!options.model.efficiency.empty()) replace_efficiency(joint, given);
  const std::deque<TruthReader> readers(joint.kinds.begin(), joint.kinds.end());
  std::vector<std::vector<double>> truths;
  for (const std::vector<NamedValue>& own : values_by_key(joint, given)) {
    const auto key = static_cast<int>(truths.size());
    const model::Model& kind = joint.kinds[joint.kind_of_key[key]];
    std::vector<double>& truth = truths.emplace_back(readers[joint.kind_of_key[key]].read(own));
    for (int p = 0; p < std::ssize(truth); ++p) {
      if (std::isnan(truth[p]) && kind.rules[p].fixed) truth[p] = kind.layout->fixed_value(key, p);
    }
  }
  for (int a = 0; a < joint.common_count(); ++a) {
    const auto host = std::ranges::find(joint.kind_of_key, joint.host_of(a));
    for (int key = 0; key < joint.keys.size() && host != joint.kind_of_key.end(); ++key)
      truths[key][joint.kinds[joint.kind_of_key[key]].common[a]] =
          truths[host - joint.kind_of_key.begin()][joint.kinds[*host].common[a]];
  }
  for (int key = 0; key < joint.keys.size(); ++key) {
    try {
      truths[key] = readers[joint.kind_of_key[key]].completed(truths[key]);
    } catch (const InputError& error) {
      throw InputError(fmt::format("for {} = {}, {}", joint.keys.column(), joint.keys[key], error.what()));
    }
  }
  return truths;
}

}  // namespace bellfit::inference
