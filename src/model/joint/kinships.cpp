#include "model/joint/kinships.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/inputs.hpp"

namespace bellfit::model {
namespace {

class Relating {
 public:
  Relating(const SampleOptions& options, std::span<Model> kinds)
      : options_(options),
        kinds_(kinds),
        general_(kinds.back()),
        parameters_(general_.layout->parameter_count),
        first_guest_(parameters_ - general_.guest_count) {}

  void run() {
    check_places();
    for (int p = first_guest_; p < parameters_; ++p) receive_guest(p);
    for (int p = 0; p < first_guest_; ++p) share_if_asked(p);
    for (int p = first_guest_; p < parameters_; ++p) {
      if (!guest_at(p).is_formula) add_common(p);
    }
    check_use_of_parameters();
    for (int kind = 0; kind < std::ssize(kinds_); ++kind) describe(kind);
  }

 private:
  const Guest& guest_at(int p) const { return options_.guests()[p - first_guest_]; }
  const std::string& name_of(int p) const { return general_.parameter_names[p]; }
  int host_of(int guest) const { return general_.find(guest_at(guest).host, ""); }

  void check_places() const {
    for (const Model& model : kinds_) {
      if (model.parameter_names == general_.parameter_names) continue;
      throw InputError(
          "a --tie to a covariate must serve all samples; leave out its key. Its formula may use a "
          "column that is 0 in some of them");
    }
  }

  /// Where its host is, a guest has no use.
  void receive_guest(int p) {
    const Guest& guest = guest_at(p);
    const Interval range = kinds_[guest.kind].rules[host_of(p)].range;
    for (int kind = 0; kind < std::ssize(kinds_); ++kind) {
      Rule& rule = kinds_[kind].rules[p];
      if (rule.leader != p) continue;  // Its formula is a --parameter, which has limits of its own.
      rule.start.reset();
      rule.range = kind == guest.kind ? Interval{} : range;
      if (kind == guest.kind) rule.fixed = Given{0};
    }
  }

  void share_if_asked(int p) {
    if (!options_.is_shared(name_of(p))) return;
    const Rule& rule = general_.rules[p];
    if (rule.is_free() && std::ranges::count(general_.common, rule.leader) == 0) add_common(p);
  }

  void add_common(int p) {
    const Interval range = general_.rules[p].range;
    for (int kind = 0; kind < std::ssize(kinds_); ++kind) {
      Model& model = kinds_[kind];
      const Rule& rule = model.rules[p >= first_guest_ && guest_at(p).kind == kind ? host_of(p) : p];
      if (!rule.is_free() || std::ranges::count(model.common, rule.leader) > 0 || rule.range.lo != range.lo ||
          rule.range.hi != range.hi) {
        throw InputError(
            fmt::format("{} has one value for several samples, but an option with a key fixes, ties or "
                        "limits it in one of "
                        "them; leave out that key, or do not --share it",
                        name_of(p)));
      }
      model.common.push_back(rule.leader);
    }
  }

  void check_use_of_parameters() const {
    for (int p = general_.layout->component_parameter_count; p < first_guest_; ++p) {
      const auto uses_it = [&](const Model& model) {
        const auto has_effect = [&](const Rule& other) {
          return other.leader == model.rules[p].leader && other.constraint;
        };
        return !model.rules[p].is_free() || model.rules[p].leader != p || model.is_used_in_tie(p) ||
               std::ranges::count(model.rules, p, &Rule::leader) > 1 ||
               std::ranges::any_of(model.rules, has_effect);
      };
      if (general_.layout->parameters[p].role != Role::kPlain || std::ranges::any_of(kinds_, uses_it))
        continue;
      throw InputError(
          fmt::format("--parameter {}: no --tie uses it, so nothing determines it. Use it in one, --fix or "
                      "--constrain it, or "
                      "leave it out",
                      name_of(p)));
    }
  }

  /// How far a parameter is the same in all samples. Each is weaker than the next.
  enum Sameness { kOwn, kByTable, kRepeated };

  Sameness sameness_of(expression::Node formula) const {
    Sameness least = kRepeated;
    for (const int number : general_.graph.inputs_of({&formula, 1}))
      least = std::min(least, input::is_parameter(number) ? sameness_of_parameter(number) : kOwn);
    return least;
  }
  Sameness sameness_of_parameter(int p) const {
    if (p >= first_guest_) return kRepeated;
    const Rule& rule = general_.rules[p];
    for (int kind = 0; kind < options_.general(); ++kind) {
      const Rule& other = kinds_[kind].rules[p];
      if (options_.has_keyed_tie(kind, name_of(p)) || other.is_free() != rule.is_free() ||
          (rule.fixed && rule.fixed->column == kNone && other.fixed != rule.fixed))
        return kOwn;
    }
    if (rule.fixed) return rule.fixed->column == kNone ? kRepeated : kByTable;
    if (rule.formula) return sameness_of(*rule.formula);
    return std::ranges::count(general_.common, rule.leader) > 0 ? kRepeated : kOwn;
  }

  bool has_guest(int kind, int p) const {
    return std::ranges::any_of(options_.guests(), [&](const Guest& guest) {
      return guest.kind == kind && guest.host == name_of(p);
    });
  }

  void describe(int kind) {
    Model& model = kinds_[kind];
    const Layout& layout = *model.layout;
    for (int p = 0; p < parameters_; ++p) {
      Rule& rule = model.rules[p];
      const Sameness sameness = sameness_of_parameter(p);
      if (sameness == kOwn && options_.is_shared(name_of(p)) && rule.formula && !rule.is_per_event) {
        throw InputError(fmt::format(
            "--share: --tie makes {} {}, which differs from sample to sample; share what that uses too",
            name_of(p), rule.tie));
      }
      const auto place = std::ranges::find(model.common, rule.leader);
      const int common = place != model.common.end() ? static_cast<int>(place - model.common.begin()) : kNone;
      model.kinships.push_back(
          {common, common != kNone || (rule.formula && (sameness == kRepeated || has_guest(kind, p))),
           sameness == kRepeated, p >= first_guest_ || (!layout.extended && p == layout.last_term())});
      if (rule.constraint)
        rule.constraint->is_shared =
            general_.rules[p].constraint && (sameness == kRepeated || options_.is_shared(name_of(p)));
    }
    for (const expression::Node formula : general_.derived)
      model.kinships.push_back({.is_repeated = sameness_of(formula) == kRepeated});
  }

  const SampleOptions& options_;
  std::span<Model> kinds_;
  const Model& general_;
  int parameters_;
  int first_guest_;
};

}  // namespace

void relate_kinds(const SampleOptions& options, std::span<Model> kinds) { Relating(options, kinds).run(); }

}  // namespace bellfit::model
