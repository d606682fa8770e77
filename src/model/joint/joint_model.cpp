#include "model/joint/joint_model.hpp"

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/joint/kinships.hpp"
#include "model/keyed_names.hpp"

namespace bellfit::model {
namespace {

/// The efficiency and the total are the first derived quantities. Their limits follow from those of the
/// yields.
void limit_efficiency(const SampleOptions& options, const Spec& spec, const SampleKeys& keys,
                      std::span<Model> kinds) {
  const auto may_be_negative = [&](int key) {
    const Model& model = kinds[options.kind_of(key)];
    const std::string& label = options.derived_of(0).front().name;
    const auto term =
        std::ranges::find(model.labels, label.substr(0, label.rfind('.'))) - model.labels.begin();
    return model.rules[model.layout->terms[term]].range.lo < 0;
  };
  if (spec.efficiency.empty() || may_be_negative(keys.outcomes().pass) ||
      may_be_negative(keys.outcomes().fail))
    return;
  for (Model& model : kinds) model.derived_limits = {{0, {0, 1}}, {1, {.lo = 0}}};
}

void lower_apart(const SampleOptions& options, JointModel& joint) {
  Model general = options.apart(options.general());
  lower_model(general);
  for (int kind = 0; kind < options.kind_count(); ++kind) {
    joint.apart.push_back(options.is_like_general(kind) ? general : options.apart(kind));
    if (!options.is_like_general(kind)) lower_model(joint.apart.back());
  }
}

int scanned_common(const Model& general, const std::string& name) {
  const int p = general.find(name, "--grid " + name);
  if (general.kinships[p].common != kNone) return general.kinships[p].common;
  throw InputError("--grid " + name + ": it is fixed or tied; leave that out, or scan what its tie uses");
}

}  // namespace

std::vector<int> JointModel::own_parameters(int kind) const {
  std::vector<int> own = kinds[kind].free_parameters();
  std::erase_if(own, [&](int p) { return kinds[kind].kinships[p].common != kNone; });
  return own;
}

int JointModel::most_constraints() const {
  int most = 0;
  for (const Model& kind : kinds) most = std::max(most, kind.layout->constraint_count);
  return most;
}

int JointModel::host_of(int common) const {
  for (int kind = 0; kind < std::ssize(kinds) && general().is_guest(general().common[common]); ++kind) {
    if (!kinds[kind].is_guest(kinds[kind].common[common])) return kind;
  }
  return kNone;
}

std::string JointModel::name_in(int key, int result) const {
  const std::string& name = general().parameter_names[result];
  return general().kinships[result].is_repeated ? name : keyed(name, keys[key]);
}

JointModel make_joint_model(const Spec& spec, const Observables& observables, const SampleKeys& keys,
                            std::vector<Formula> derive, std::span<const std::string> scanned) {
  if (spec.sums.size() > 1)
    throw InputError(
        "the samples of a joint fit have one model; give --model one count, not a range, and compare bic");
  const SampleOptions options(spec, observables, keys, std::move(derive), scanned);
  JointModel joint{keys};
  for (int key = 0; key < keys.size(); ++key) joint.kind_of_key.push_back(options.kind_of(key));
  for (int kind = 0; kind < options.kind_count(); ++kind) {
    Model& model = joint.kinds.emplace_back(make_outline(options.spec_of(kind), observables));
    add_derived(model, options.derived_of(kind), model);
  }
  relate_kinds(options, joint.kinds);
  limit_efficiency(options, spec, keys, joint.kinds);
  std::ranges::for_each(joint.kinds, lower_model);
  lower_apart(options, joint);
  for (const std::string& name : options.named_commons())
    joint.scanned.push_back(scanned_common(joint.general(), name));
  return joint;
}

JointModel with_scanned_held(JointModel joint) {
  for (Model& model : joint.kinds) {
    std::vector<int> remaining;
    for (int a = 0; a < std::ssize(model.common); ++a) {
      const bool is_scanned = std::ranges::count(joint.scanned, a) > 0;
      for (int p = 0; p < std::ssize(model.rules); ++p) {
        if (model.rules[p].leader != model.common[a]) continue;
        model.rules[p].is_scanned = is_scanned;
        model.kinships[p].common = is_scanned ? kNone : static_cast<int>(remaining.size());
      }
      if (!is_scanned) remaining.push_back(model.common[a]);
    }
    model.common = remaining;
    lower_model(model);
  }
  joint.scanned.clear();
  return joint;
}

}  // namespace bellfit::model
