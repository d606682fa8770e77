#include "model/lowering/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "bellfit/errors.hpp"
#include "model/lowering/earlier_values.hpp"
#include "model/name_patterns.hpp"

namespace bellfit::model {
namespace {

using Normal = ModelSettings::Normal;

std::string spelt(double value) { return fmt::format("{}", value); }
std::string spelt(Normal normal) { return fmt::format("{}:{}", normal.mean, normal.deviation); }
std::string spelt(const EarlierFit& fit) { return "@" + fit.label; }
std::string spelt(const ModelSettings::Limit& limit) {
  const auto end = [](double value) { return std::isinf(value) ? "" : spelt(value); };
  return end(limit.range.lo) + ":" + end(limit.range.hi);
}
template <class Entry>
std::string spelt(const Entry& entry) {
  return std::visit([](const auto& value) { return spelt(value); }, entry.value);
}

/// What one use of an option, such as "--fix NAME=V", says of one parameter.
template <class Entry>
struct Setting {
  int parameter;
  const Entry& entry;
  std::string context;

  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("{}: {}", context, reason));
  }
};

/// Why a value is not allowed, or nothing if it is.
using Objection = std::function<std::string(double)>;

bool holds(Interval range, double value) { return value >= range.lo && value <= range.hi; }

class RuleReader {
 public:
  RuleReader(Model& model, const Observables& observables)
      : model_(model),
        layout_(*model.layout),
        observables_(observables),
        rules_(model.rules),
        limits_(rules_.size()) {}

  void read(const ModelSettings& given, UnusedParameters unused) {
    for (const auto& setting : settings("--limit", given.limit, Reach::kAll)) limit(setting);
    for (int p = 0; p < layout_.parameter_count; ++p) rules_[p].range = range_of(p);
    for (const auto& setting : settings("--fix", given.fix, Reach::kFree)) fix(setting);
    for (const ModelSettings::Value& entry : given.fix) note_loose_ties(entry.name);
    for (const auto& setting : settings("--start", given.start, Reach::kFree)) start(setting);
    for (const auto& setting : settings("--constrain", given.constrain, Reach::kFree)) constrain(setting);
    for (int p = layout_.component_parameter_count; p < layout_.parameter_count; ++p) {
      if (role(p) == Role::kPlain && rules_[p].leader == p && rules_[p].is_free() && !model_.is_guest(p))
        check_user_parameter(p, unused);
    }
    for (Rule& rule : rules_) {
      const Rule& leader = rules_[rule.leader];
      std::tie(rule.fixed, rule.start, rule.range) = std::tuple(leader.fixed, leader.start, leader.range);
    }
    check_fractions();
  }

 private:
  /// The user's limits on a leader and its followers.
  struct Limits {
    std::optional<double> lo;
    double hi = math::kInfinity;
  };
  /// Which of its matches a pattern applies to.
  enum class Reach { kAll, kFree };

  Role role(int parameter) const { return layout_.parameters[parameter].role; }
  bool is_fraction(int parameter) const {
    return role(parameter) == Role::kShare || (role(parameter) == Role::kAmplitude && !layout_.extended);
  }
  Rule& leader_of(int parameter) { return rules_[rules_[parameter].leader]; }

  /// A pattern passes over a parameter that the same option names itself, and takes equal parameters only
  /// once.
  template <class Entry>
  std::vector<Setting<Entry>> settings(std::string_view option, const std::vector<Entry>& entries,
                                       Reach reach) {
    std::vector<Setting<Entry>> found;
    std::vector<bool> is_named(rules_.size());
    for (const bool takes_patterns : {false, true}) {
      for (const Entry& entry : entries) {
        if (is_pattern(entry.name, model_) != takes_patterns) continue;
        const std::string context = fmt::format("{} {}={}", option, entry.name, spelt(entry));
        std::vector<int> parameters = parameters_matching(entry.name, model_, context);
        if (takes_patterns) thin_out(parameters, is_named, reach, context);
        for (const int p : parameters) {
          found.push_back(
              {p, entry, takes_patterns ? context + ", for " + model_.parameter_names[p] : context});
          is_named[rules_[p].leader] = is_named[rules_[p].leader] || !takes_patterns;
        }
      }
    }
    return found;
  }

  void thin_out(std::vector<int>& parameters, std::vector<bool> is_taken, Reach reach,
                std::string_view context) {
    const auto is_formula = [&](int p) { return rules_[p].formula.has_value(); };
    if (reach == Reach::kFree && !parameters.empty() && std::ranges::all_of(parameters, is_formula))
      throw InputError(
          fmt::format("{}: all that it matches is given by --tie; name what those ties use", context));
    const bool has_matches = !parameters.empty();
    std::stable_partition(parameters.begin(), parameters.end(), [&](int p) { return rules_[p].leader == p; });
    std::erase_if(parameters, [&](int p) {
      const bool is_passed_over =
          is_taken[rules_[p].leader] || (reach == Reach::kFree && !leader_of(p).is_free());
      is_taken[rules_[p].leader] = true;
      return is_passed_over;
    });
    if (has_matches && parameters.empty() && !context.starts_with("--fix"))
      model_.notes.push_back(
          fmt::format("{} has no effect: all that it matches is fixed, or named in full", context));
  }

  /// Where the model is defined at all.
  Interval domain(int parameter) const {
    if (role(parameter) == Role::kWidth || role(parameter) == Role::kScale || rules_[parameter].is_positive)
      return {.lo = 0};
    if (role(parameter) == Role::kCorrelation) return {-1, 1};
    if (role(parameter) == Role::kShare) return {0, 1};
    return is_fraction(parameter) ? Interval{.hi = 1} : Interval{};
  }

  Interval range_of(int leader) const {
    const double usual_lo = role(leader) == Role::kAmplitude ? 0 : -math::kInfinity;
    return {std::max(domain(leader).lo, limits_[leader].lo.value_or(usual_lo)),
            std::min(domain(leader).hi, limits_[leader].hi)};
  }

  void limit(const Setting<ModelSettings::Limit>& setting) {
    const Interval given = setting.entry.range;
    if (!(given.lo < given.hi)) setting.refuse("the range is empty; LO must be below HI");
    const int leader = rules_[setting.parameter].leader;
    Limits& limits = limits_[leader];
    // "NAME=:" and "NAME=:0" can only be meant to open an amplitude's usual bound, while "NAME=:100" says
    // nothing of it.
    if (std::isfinite(given.lo) || !std::isfinite(given.hi) || given.hi <= 0)
      limits.lo = std::max(limits.lo.value_or(given.lo), given.lo);
    limits.hi = std::min(limits.hi, given.hi);
    const Interval range = range_of(leader);
    if (range.lo >= range.hi) {
      setting.refuse(fmt::format("this leaves no room, as {} must be at least {} and at most {}",
                                 model_.parameter_names[setting.parameter], range.lo, range.hi));
    }
  }

  std::string outside_domain(int parameter, double value) const {
    const Interval whole = domain(parameter);
    if (is_fraction(parameter)) {
      return holds(whole, value) ? ""
             : role(parameter) == Role::kShare
                 ? "a fraction of a sum lies between 0 and 1"
                 : "a fraction is at most 1; for numbers of events use --extended";
    }
    if (std::isinf(value) && holds(whole, value)) return "";
    const bool may_be_on_end = role(parameter) == Role::kWidth         ? layout_.may_be_zero(parameter)
                               : role(parameter) == Role::kCorrelation ? layout_.errors
                                                                       : role(parameter) == Role::kPlain;
    if (holds(whole, value) && (may_be_on_end || (value != whole.lo && value != whole.hi))) return "";
    if (role(parameter) == Role::kCorrelation)
      return "a correlation lies between -1 and 1; with --errors it may reach them";
    if (role(parameter) == Role::kWidth && !may_be_on_end)
      return "a sigma must be above 0; with --errors it may be 0";
    return may_be_on_end ? "it must be 0 or more" : "it must be above 0";
  }

  bool is_number_for(int parameter, double value) const {
    return std::isfinite(value) || (std::isinf(value) && role(parameter) == Role::kFactor);
  }

  template <class Entry>
  Given checked(const Setting<Entry>& setting, double value, const Objection& objection) const {
    if (!is_number_for(setting.parameter, value))
      setting.refuse(fmt::format("'{}' is not a finite number", value));
    if (const std::string reason = objection(value); !reason.empty()) setting.refuse(reason);
    return {value};
  }

  /// A factor is empty where its partner is infinite, since it then has no effect. If the partner is taken
  /// from there too, any value will do.
  void fill_idle_factor(int p, std::vector<double>& values) {
    const int partner = layout_.parameters[p].partner;
    if (role(p) != Role::kFactor || partner == kNone) return;
    const Given given = leader_of(partner).fixed.value_or(leader_of(partner).start.value_or(Given()));
    for (std::size_t group = 0; group < values.size(); ++group) {
      const double own = given.column == kNone ? given.value : (*model_.group_values[given.column])[group];
      if (std::isinf(own) && std::isnan(values[group])) values[group] = math::kInfinity;
    }
  }

  /// A group whose row has no usable value gets NaN, so that one bad row does not stop a whole batch.
  template <class Entry>
  Given from_fit(const Setting<Entry>& setting, std::string_view suffix, const Objection& objection,
                 std::string_view outcome) {
    const auto& fit = std::get<EarlierFit>(setting.entry.value);
    const std::string name = model_.parameter_names[setting.parameter] + std::string(suffix);
    std::vector<double> values =
        earlier_.try_emplace(&fit, fit, observables_, setting.context).first->second.column(name);
    if (suffix.empty()) fill_idle_factor(setting.parameter, values);
    if (fit.table->rows() == 1) {
      if (std::isnan(values[0]))
        setting.refuse(fmt::format("{} is empty there, or that fit found no maximum", name));
      return checked(setting, values[0], objection);
    }
    std::ranges::replace_if(
        values,
        [&](double value) { return !is_number_for(setting.parameter, value) || !objection(value).empty(); },
        math::kNaN);
    if (const auto lacking = std::ranges::count_if(values, [](double value) { return std::isnan(value); })) {
      model_.notes.push_back(fmt::format(
          "{}: for {} of {} groups, {} is empty or out of range, or that fit found no maximum; they {}",
          setting.context, lacking, values.size(), name, outcome));
    }
    model_.group_values.push_back(std::make_shared<const std::vector<double>>(std::move(values)));
    return {.column = static_cast<int>(model_.group_values.size()) - 1};
  }

  Given value_of(const Setting<ModelSettings::Value>& setting, const Objection& objection,
                 std::string_view outcome) {
    if (const std::string& tie = rules_[setting.parameter].tie; !tie.empty())
      setting.refuse(fmt::format("--tie makes it {}; name what that uses instead", tie));
    const auto* number = std::get_if<double>(&setting.entry.value);
    return number != nullptr ? checked(setting, *number, objection)
                             : from_fit(setting, "", objection, outcome);
  }

  void fix(const Setting<ModelSettings::Value>& setting) {
    const Limits& limits = limits_[rules_[setting.parameter].leader];
    const auto objection = [&](double value) {
      const std::string reason = outside_domain(setting.parameter, value);
      const bool is_allowed = holds({limits.lo.value_or(-math::kInfinity), limits.hi}, value);
      return !reason.empty() || is_allowed ? reason : "the value is outside the parameter's --limit";
    };
    const Given value = value_of(setting, objection, "cannot be fitted");
    std::optional<Given>& fixed = leader_of(setting.parameter).fixed;
    if (fixed && *fixed != value) {
      setting.refuse(fmt::format("another --fix, a tie or --covariance already holds it{}",
                                 fixed->column == kNone ? fmt::format(" at {}", fixed->value) : ""));
    }
    fixed = value;
  }

  std::string outside_range(int parameter, double value) const {
    const Interval range = rules_[rules_[parameter].leader].range;
    std::string reason = outside_domain(parameter, value);
    if (!reason.empty() || holds(range, value)) return reason;
    return fmt::format("the value is outside {}:{}; change it or the parameter's --limit", range.lo,
                       range.hi);
  }

  void start(const Setting<ModelSettings::Value>& setting) {
    const Given value = value_of(
        setting, [&](double own) { return outside_range(setting.parameter, own); }, "start without it");
    Rule& rule = leader_of(setting.parameter);
    if (!rule.fixed) rule.start = value;
  }

  void constrain(const Setting<ModelSettings::Constraint>& setting) {
    const auto any = [](double) { return std::string(); };
    const auto positive = [](double value) {
      return std::string(value > 0 ? "" : "SD must be above 0; to hold a parameter use --fix");
    };
    std::optional<Constraint>& constraint = rules_[setting.parameter].constraint;
    if (constraint) setting.refuse("the parameter is constrained twice; combine the two");
    if (rules_[setting.parameter].is_per_event)
      setting.refuse("it differs from event to event; name what its tie uses instead");
    if (const auto* normal = std::get_if<Normal>(&setting.entry.value)) {
      constraint = {setting.parameter, checked(setting, normal->mean, any),
                    checked(setting, normal->deviation, positive)};
    } else {
      constraint = {setting.parameter, from_fit(setting, "", any, "cannot be fitted"),
                    from_fit(setting, "_err", positive, "cannot be fitted")};
    }
  }

  /// `--fix 'sig.*=...'` is meant to fix a whole shape, which a --parameter in one of its ties leaves loose.
  void note_loose_ties(const std::string& pattern) {
    if (!is_pattern(pattern, model_)) return;
    for (const int p : parameters_matching(pattern, model_, "--fix")) {
      if (!rules_[p].formula) continue;
      for (const int input : model_.parameters_in({&*rules_[p].formula, 1})) {
        if (role(input) != Role::kPlain || !leader_of(input).is_free()) continue;
        model_.notes.push_back(
            fmt::format("--fix {} leaves {} free, since it is tied to {}; to hold it, fix that too", pattern,
                        model_.parameter_names[p], model_.parameter_names[input]));
      }
    }
  }

  /// A smaller model of a range may lack the tie that uses the parameter, and then holds it at its start.
  void check_user_parameter(int p, UnusedParameters unused) {
    Rule& rule = rules_[p];
    const std::string context = "--parameter " + model_.parameter_names[p];
    if (const std::string reason = outside_range(p, rule.start->value);
        rule.start->column == kNone && !reason.empty())
      throw InputError(fmt::format("{}={}: {}", context, rule.start->value, reason));
    const auto constrains_it = [&](const Rule& other) { return other.leader == p && other.constraint; };
    if (unused == UnusedParameters::kFree || model_.is_used_in_tie(p) ||
        std::ranges::any_of(rules_, constrains_it))
      return;
    if (unused == UnusedParameters::kRefused && model_.visible.size() == model_.known_names.size())
      throw InputError(context +
                       ": no --tie uses it, so nothing determines it. Use it in one, --fix or --constrain "
                       "it, or leave it out");
    rule.fixed = rule.start;
  }

  void check_fractions() const {
    constexpr double kRounding = 1e-15 * kMaxComponents;
    std::map<int, double> least;  // by the amplitude of their sum
    for (const int p : model_.visible) {
      if (!is_fraction(p)) continue;
      const Rule& rule = rules_[p];
      const double given = rule.fixed.value_or(rule.start.value_or(Given())).value;
      least[layout_.parameters[p].partner] += std::isnan(given) ? rule.range.lo : given;
    }
    for (const auto& [sum, total] : least) {
      if (total <= 1 + kRounding) continue;
      throw InputError(fmt::format(
          "the fractions that --fix, --start and --limit ask for add up to {:g}; lower them to at most 1",
          total));
    }
  }

  Model& model_;
  const Layout& layout_;
  const Observables& observables_;
  std::vector<Rule>& rules_;
  std::vector<Limits> limits_;
  std::map<const EarlierFit*, EarlierValues> earlier_;
};

}  // namespace

void read_rules(const Spec& spec, const Observables& observables, Model& model) {
  RuleReader(model, observables).read(spec.settings, spec.unused);
}

}  // namespace bellfit::model
