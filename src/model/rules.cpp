#include "model/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

/// One use of an option, such as "--fix NAME=V".
struct Setting {
  int parameter;
  std::string_view value;
  std::string context;

  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("{}: {}", context, reason));
  }
};

bool holds(Interval range, double value) { return value >= range.lo && value <= range.hi; }

class RuleReader {
 public:
  RuleReader(const Layout& layout, std::span<const std::string> names, std::span<const std::string> known)
      : layout_(layout), names_(names), known_(known), rules_(names.size()), limits_(names.size()) {
    for (int p = 0; p < layout.parameter_count; ++p) rules_[p].leader = p;
  }

  std::vector<Rule> read(const ModelOptions& options) {
    read_ties(options.tie);
    read_covariance(options.covariance);
    for (const Setting& setting : settings("--limit", "NAME=LO:HI", options.limit)) limit(setting);
    for (int p = 0; p < layout_.parameter_count; ++p) rules_[p].range = range_of(p);
    for (const Setting& setting : settings("--fix", "NAME=V", options.fix)) fix(setting);
    for (const Setting& setting : settings("--start", "NAME=V", options.start)) start(setting);
    for (const Setting& setting : settings("--constrain", "NAME=MEAN:SD", options.constrain))
      constrain(setting);
    for (Rule& rule : rules_) {
      const Rule& leader = rules_[rule.leader];
      rule = {rule.leader, leader.fixed, leader.start, leader.range, rule.constraint};
    }
    check_fractions();
    return rules_;
  }

 private:
  /// The user's limits on a leader and its followers.
  struct Limits {
    std::optional<double> lo;
    double hi = math::kInfinity;
  };

  std::optional<int> find(std::string_view name, std::string_view context) const {
    const std::string& spelt = known_[find_parameter(name, known_, layout_.extended, context)];
    const auto place = std::ranges::find(names_, spelt) - names_.begin();
    return place < layout_.visible_count() ? std::optional(static_cast<int>(place)) : std::nullopt;
  }

  std::vector<Setting> settings(std::string_view option, std::string_view form,
                                std::span<const std::string> texts) const {
    std::vector<Setting> found;
    for (const std::string& text : texts) {
      const std::string context = fmt::format("{} {}", option, text);
      const text::Assignment assignment = text::parse_assignment(text, form, context);
      if (const auto p = find(assignment.name, context)) found.push_back({*p, assignment.value, context});
    }
    return found;
  }

  Role role(int parameter) const { return layout_.parameters[parameter].role; }
  bool is_fraction(int parameter) const { return role(parameter) == Role::kAmplitude && !layout_.extended; }

  void join(int follower, int other) {
    const int old_leader = rules_[follower].leader;
    const int leader = rules_[other].leader;
    for (Rule& rule : rules_) {
      if (rule.leader == old_leader) rule.leader = leader;
    }
  }

  void read_ties(std::span<const std::string> ties) {
    std::vector<int> tied_to(rules_.size(), kNone);
    for (const Setting& tie : settings("--tie", "NAME=OTHER", ties)) {
      const auto other = find(tie.value, tie.context);
      if (!other) continue;
      if (role(*other) != role(tie.parameter)) {
        tie.refuse("only quantities of one kind can be tied, such as two means or two sigmas");
      }
      if (tied_to[tie.parameter] != kNone && tied_to[tie.parameter] != *other) {
        tie.refuse(fmt::format("it is already tied to {0}; tie {1} to {0} instead",
                               names_[tied_to[tie.parameter]], names_[*other]));
      }
      for (int link = *other; link != kNone; link = tied_to[link]) {
        if (link == tie.parameter) tie.refuse("the ties form a cycle; leave one of them out");
      }
      tied_to[tie.parameter] = *other;
      join(tie.parameter, *other);
    }
  }

  void read_covariance(std::string_view form) {
    const std::vector<std::string> forms{"full", "diag", "spherical", "tied"};
    const std::string& chosen =
        forms[text::find_name(form, forms, "form", fmt::format("--covariance {}", form))];
    const Component* first = nullptr;
    for (const Component& component : std::span(layout_.components, layout_.component_count)) {
      if (component.shape != kGaussShape) continue;
      if (first == nullptr) first = &component;
      for (int place = layout_.columns; place < component.size; ++place) {
        const int p = component.first + place;
        if (chosen == "tied") join(p, first->first + place);
        if (chosen == "spherical" && role(p) == Role::kWidth) join(p, component.first + layout_.columns);
        if ((chosen == "diag" || chosen == "spherical") && role(p) == Role::kCorrelation) rules_[p].fixed = 0;
      }
    }
  }

  /// Where the model is defined at all.
  Interval domain(int parameter) const {
    if (role(parameter) == Role::kWidth) return {.lo = 0};
    if (role(parameter) == Role::kCorrelation) return {-1, 1};
    return is_fraction(parameter) ? Interval{.hi = 1} : Interval{};
  }

  Interval range_of(int leader) const {
    const double usual_lo = role(leader) == Role::kAmplitude ? 0 : -math::kInfinity;
    return {std::max(domain(leader).lo, limits_[leader].lo.value_or(usual_lo)),
            std::min(domain(leader).hi, limits_[leader].hi)};
  }

  void limit(const Setting& setting) {
    const Interval given = text::parse_interval(setting.value, setting.context);
    const int leader = rules_[setting.parameter].leader;
    Limits& limits = limits_[leader];
    // "NAME=:" can only be meant to open an amplitude's usual bound, while "NAME=:100" says nothing of it.
    if (std::isfinite(given.lo) || !std::isfinite(given.hi)) {
      limits.lo = std::max(limits.lo.value_or(given.lo), given.lo);
    }
    limits.hi = std::min(limits.hi, given.hi);
    const Interval range = range_of(leader);
    if (range.lo >= range.hi) {
      setting.refuse(fmt::format("this leaves no room, as {} must be at least {} and at most {}",
                                 names_[setting.parameter], range.lo, range.hi));
    }
  }

  double value_in_domain(const Setting& setting) const {
    const double value = text::parse_number(setting.value, setting.context);
    const Interval whole = domain(setting.parameter);
    if (is_fraction(setting.parameter)) {
      if (value > 1) setting.refuse("a fraction is at most 1; for numbers of events use --extended");
    } else if (!holds(whole, value) || (!layout_.errors && (value == whole.lo || value == whole.hi))) {
      setting.refuse(role(setting.parameter) == Role::kWidth
                         ? "a sigma must be above 0; with --errors it may be 0"
                         : "a correlation lies between -1 and 1; with --errors it may reach them");
    }
    return value;
  }

  void fix(const Setting& setting) {
    const double value = value_in_domain(setting);
    const int leader = rules_[setting.parameter].leader;
    const Interval limits{limits_[leader].lo.value_or(-math::kInfinity), limits_[leader].hi};
    if (!holds(limits, value)) setting.refuse("the value is outside the parameter's --limit");
    std::optional<double>& fixed = rules_[leader].fixed;
    if (fixed && *fixed != value) {
      setting.refuse(fmt::format("another --fix, a tie or --covariance already holds it at {}", *fixed));
    }
    fixed = value;
  }

  void start(const Setting& setting) {
    Rule& rule = rules_[rules_[setting.parameter].leader];
    const double value = value_in_domain(setting);
    if (!holds(rule.range, value)) {
      setting.refuse(fmt::format("the value is outside {}:{}; change it or the parameter's --limit",
                                 rule.range.lo, rule.range.hi));
    }
    if (!rule.fixed) rule.start = value;
  }

  void constrain(const Setting& setting) {
    const auto parts = text::split(setting.value, ':');
    if (parts.size() != 2) setting.refuse("expected NAME=MEAN:SD");
    const Constraint constraint{setting.parameter, text::parse_number(parts[0], setting.context),
                                text::parse_number(parts[1], setting.context)};
    if (constraint.deviation <= 0) setting.refuse("SD must be above 0; to hold a parameter use --fix");
    if (rules_[setting.parameter].constraint)
      setting.refuse("the parameter is constrained twice; combine the two");
    rules_[setting.parameter].constraint = constraint;
  }

  void check_fractions() const {
    constexpr double kRounding = 1e-15 * kMaxComponents;
    double least = 0;
    for (int p = 0; p < layout_.visible_count(); ++p) {
      if (is_fraction(p)) least += rules_[p].fixed.value_or(rules_[p].start.value_or(rules_[p].range.lo));
    }
    if (least <= 1 + kRounding) return;
    throw InputError(fmt::format(
        "the fractions that --fix, --start and --limit ask for add up to {:g}; lower them to at most 1",
        least));
  }

  const Layout& layout_;
  std::span<const std::string> names_;
  std::span<const std::string> known_;
  std::vector<Rule> rules_;
  std::vector<Limits> limits_;
};

}  // namespace

std::vector<Rule> read_rules(const ModelOptions& options, const Layout& layout,
                             std::span<const std::string> names, std::span<const std::string> known) {
  return RuleReader(layout, names, known).read(options);
}

int find_parameter(std::string_view name, std::span<const std::string> names, bool extended,
                   std::string_view context) {
  if (!extended && name == names.back()) {
    throw InputError(
        fmt::format("{}: '{}' is no parameter, as the last component takes the rest of 1. Put another "
                    "component last, or use --extended",
                    context, name));
  }
  if (!extended && (name == "yield" || name.ends_with(".yield"))) {
    throw InputError(fmt::format("{}: there is no parameter '{}' without --extended", context, name));
  }
  return static_cast<int>(
      text::find_name(name, names.first(names.size() - (extended ? 0 : 1)), "parameter", context));
}

}  // namespace bellfit::model
