#include "model/joint/sample_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "model/keyed_names.hpp"
#include "model/name_patterns.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

std::string in_backticks(std::string_view name) { return fmt::format("`{}`", name); }

/// Text that is exactly a parameter's name means that parameter, with or without a key behind it.
std::vector<NameInText> names_in_formula(std::string_view text, const Model& model) {
  const std::string_view whole = text::trim(text);
  if (text::try_find_name(whole, model.known_names)) return {{whole, whole}};
  const auto parts = split_keyed(whole);
  if (parts && text::try_find_name(parts->name, model.known_names)) return {{whole, parts->name, parts->key}};
  return names_in_text(text);
}

Spec without_settings(Spec spec) {
  spec.settings = {.parameter = spec.settings.parameter};
  spec.unused = UnusedParameters::kFree;
  return spec;
}

}  // namespace

/// Writes a formula for the samples of one kind. Another sample's parameter becomes its number if it is
/// fixed, its formula if it is tied, and otherwise a guest.
class SampleOptions::Rewriter {
 public:
  /// Only the `earlier` derived quantities may be named.
  Rewriter(SampleOptions& options, int kind, std::string context, std::span<const Formula> earlier = {})
      : options_(options), kind_(kind), context_(std::move(context)), earlier_(earlier) {}

  /// A name without a key is that of the kind `owner`.
  std::string rewrite(std::string_view text, int owner) {
    std::string result;
    const char* done = text.data();
    for (const NameInText& name : names_in_formula(text, options_.bare_)) {
      result.append(done, name.spelling.data()).append(replacement_of(name, owner));
      done = name.spelling.data() + name.spelling.size();
    }
    return result.append(done, text.data() + text.size());
  }

  std::string of_parameter(const std::string& name, int owner) {
    if (owner == kind_ || options_.is_shared(name)) return in_backticks(name);
    const Model& host = options_.apart_[owner];
    const int p = host.find(name, context_);
    if (const Formula* tie = tie_of(p, owner)) return inline_formula(name, tie->expression, owner);
    const Rule& rule = host.rules[p];
    if (rule.leader != p) return of_parameter(host.parameter_names[rule.leader], owner);
    if (!rule.fixed) return in_backticks(guest_for(name, owner));
    if (rule.fixed->column != kNone)
      refuse(fmt::format(
          "{} is fixed from a table's rows, which other samples cannot see; --constrain it instead",
          spelt(name, owner)));
    return std::isinf(rule.fixed->value) ? fmt::format("({}/0)", std::copysign(1, rule.fixed->value))
                                         : fmt::format("({})", rule.fixed->value);
  }

 private:
  std::string spelt(std::string_view name, int owner) const {
    return keyed(name, options_.keys_[options_.kind_keys_[owner]]);
  }
  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("{}: {}", context_, reason));
  }

  std::string replacement_of(const NameInText& name, int owner) {
    if (name.key) owner = options_.kind_of(options_.keys_.find(*name.key, context_));
    if (owner == kind_ && !name.key) return std::string(name.spelling);
    if (const auto earlier = std::ranges::find(earlier_, name.name, &Formula::name);
        earlier != earlier_.end())
      return owner == kind_ ? in_backticks(name.name)
                            : inline_formula(earlier->name, earlier->expression, owner);
    const std::vector<std::string>& known = options_.bare_.known_names;
    const bool is_constant = name.name == "pi" && std::ranges::count(known, "pi") == 0;
    if (const auto place = text::try_find_name(name.name, known); place && !name.is_called && !is_constant)
      return of_parameter(known[*place], owner);
    if (name.key) refuse(options_.bare_.describe_unknown(name.name));
    if (name.name == "yield_in" || (!name.is_called && options_.observables_.covariate(name.name)))
      refuse(fmt::format(
          "another sample's formula uses {}, which is known only in that sample; name its parameters instead",
          name.name));
    return std::string(name.spelling);
  }

  /// That of the parameter itself, or else that of one which --covariance makes equal to it.
  const Formula* tie_of(int p, int owner) const {
    const Model& host = options_.apart_[owner];
    const Formula* found = nullptr;
    for (const Formula& tie : options_.settings_[owner].tie) {
      const auto place = text::try_find_name(tie.name, host.known_names);
      if (!place) continue;
      const int tied = host.visible[*place];
      if (tied == p) return &tie;
      const bool is_equality = text::try_find_name(text::trim(tie.expression), host.known_names).has_value();
      if (!is_equality && host.rules[tied].leader == host.rules[p].leader) found = &tie;
    }
    return found;
  }

  std::string inline_formula(const std::string& name, std::string_view formula, int owner) {
    const std::string own = spelt(name, owner);
    if (std::ranges::count(path_, own) > 0)
      refuse(fmt::format("the ties form a cycle through {}; leave one of them out", own));
    path_.push_back(own);
    const std::string text = rewrite(formula, owner);
    path_.pop_back();
    return "(" + text + ")";
  }

  std::string guest_for(const std::string& name, int owner) {
    std::string own = spelt(name, owner);
    if (std::ranges::count(options_.guests_, own, &Guest::name) == 0)
      options_.guests_.push_back({own, owner, name});
    return own;
  }

  SampleOptions& options_;
  int kind_;
  std::string context_;
  std::span<const Formula> earlier_;
  std::vector<std::string> path_;  ///< of the formulas that are being written out
};

SampleOptions::SampleOptions(const Spec& spec, const Observables& observables, const SampleKeys& keys,
                             std::vector<Formula> derive, std::span<const std::string> named)
    : spec_(spec),
      observables_(observables),
      keys_(keys),
      derive_(std::move(derive)),
      bare_(make_outline(without_settings(spec), observables)) {
  if (!spec.efficiency.empty()) {
    add_efficiency();
    refuse_options_on_efficiency(named);
  }
  find_kinds(named);
  for (int kind = 0; kind < kind_count(); ++kind) make_apart(kind);
  find_shared(named);
  refuse_keys_on_shared();
  rewrite_formulas(named);
  add_walls();
}

int SampleOptions::kind_of(int key) const {
  return static_cast<int>(std::ranges::find(kind_keys_, key) - kind_keys_.begin());
}

void SampleOptions::add_efficiency() {
  const std::string context = "--efficiency " + spec_.efficiency;
  if (!spec_.extended) throw InputError(context + ": this compares two yields; add --extended");
  const std::size_t term = text::find_name(spec_.efficiency, bare_.labels, "component", context);
  const std::string yield = in_backticks(bare_.parameter_names[bare_.layout->terms[term]]);
  const std::string passing = fmt::format("{}['{}']", yield, keys_[keys_.outcomes().pass]);
  const std::string total = fmt::format("{}+{}['{}']", passing, yield, keys_[keys_.outcomes().fail]);
  derive_.insert(derive_.begin(),
                 {{bare_.labels[term] + ".efficiency", fmt::format("{}/({})", passing, total)},
                  {bare_.labels[term] + ".total", total}});
}

void SampleOptions::refuse_options_on_efficiency(std::span<const std::string> scanned) const {
  const auto check = [&](const std::string& name) {
    if (name != derive_[0].name && name != derive_[1].name) return;
    throw InputError(
        fmt::format("{0} is derived from the two yields, so it cannot be fixed, limited, constrained or "
                    "scanned. For that, replace "
                    "--efficiency by --parameter e=0.9 --parameter total=1000 --tie '{1}.yield[{2}]=e*total' "
                    "--tie '{1}.yield[{3}]=(1-e)*total'",
                    name, spec_.efficiency, keys_[keys_.outcomes().pass], keys_[keys_.outcomes().fail]));
  };
  const auto check_all = [&](const auto&... options) {
    (
        [&](const auto& entries) {
          for (const auto& entry : entries) check(entry.name);
        }(options),
        ...);
  };
  const ModelSettings& given = spec_.settings;
  check_all(given.fix, given.start, given.limit, given.constrain, given.tie);
  std::ranges::for_each(scanned, check);
}

std::optional<int> SampleOptions::key_in_name(std::string_view name, std::string_view context) const {
  const auto parts = text::try_find_name(name, bare_.known_names) ? std::nullopt : split_keyed(name);
  return parts ? std::optional(keys_.find(parts->key, fmt::format("{} {}", context, name))) : std::nullopt;
}

void SampleOptions::add_kind(int key) {
  if (std::ranges::count(kind_keys_, key) == 0) kind_keys_.push_back(key);
}

void SampleOptions::find_kinds(std::span<const std::string> named) {
  const auto add_name = [&](std::string_view option, std::string_view name) {
    if (const auto key = key_in_name(name, option)) add_kind(*key);
  };
  const auto add_formula = [&](std::string_view option, const Formula& formula) {
    for (const NameInText& name : names_in_formula(formula.expression, bare_)) {
      if (name.key) add_kind(keys_.find(*name.key, fmt::format("{} {}", option, formula.name)));
    }
  };
  const ModelSettings& given = spec_.settings;
  for (const auto& entry : given.fix) add_name("--fix", entry.name);
  for (const auto& entry : given.start) add_name("--start", entry.name);
  for (const auto& entry : given.limit) add_name("--limit", entry.name);
  for (const auto& entry : given.constrain) add_name("--constrain", entry.name);
  for (const Formula& tie : given.tie) add_name("--tie", tie.name);
  for (const Formula& tie : given.tie) add_formula("--tie", tie);
  for (const Formula& formula : derive_) add_formula("--derive", formula);
  for (const std::string& name : named) add_name("--grid", name);
}

/// An entry with the kind's key takes the place of one with the same name and none.
template <class Entry>
std::vector<Entry> SampleOptions::entries_for(int kind, std::string_view option,
                                              const std::vector<Entry>& entries) {
  std::vector<Entry> own;
  for (const Entry& entry : entries) {
    const auto key = key_in_name(entry.name, option);
    if (!key || kind_of(*key) != kind) continue;
    own.push_back(entry);
    own.back().name = split_keyed(entry.name).value_or(KeyedName()).name;
    has_own_options_[kind] = true;
  }
  std::vector<Entry> all;
  std::ranges::copy_if(entries, std::back_inserter(all), [&](const Entry& entry) {
    return !key_in_name(entry.name, option) && std::ranges::none_of(own, [&](const Entry& other) {
      return text::equal_ignoring_case(other.name, entry.name);
    });
  });
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

void SampleOptions::make_apart(int kind) {
  const ModelSettings& given = spec_.settings;
  has_own_options_.push_back(false);
  settings_.push_back({given.parameter, entries_for(kind, "--tie", given.tie),
                       entries_for(kind, "--fix", given.fix), entries_for(kind, "--start", given.start),
                       entries_for(kind, "--limit", given.limit),
                       entries_for(kind, "--constrain", given.constrain)});
  Spec spec = spec_;
  spec.settings = settings_.back();
  spec.unused = UnusedParameters::kFixed;
  std::erase_if(spec.settings.tie, [&](const Formula& tie) {
    return std::ranges::any_of(names_in_formula(tie.expression, bare_),
                               [](const NameInText& name) { return name.key.has_value(); });
  });
  try {
    apart_.push_back(make_outline(spec, observables_));
  } catch (const InputError& error) {
    if (!has_own_options_[kind]) throw;
    throw InputError(fmt::format("for {} = {}, {}", keys_.column(), keys_[kind_keys_[kind]], error.what()));
  }
}

bool SampleOptions::has_keyed_tie(int kind, const std::string& parameter) const {
  return std::ranges::any_of(spec_.settings.tie, [&](const Formula& tie) {
    const auto key = key_in_name(tie.name, "--tie");
    return key && kind_of(*key) == kind &&
           text::equal_ignoring_case(split_keyed(tie.name).value_or(KeyedName()).name, parameter);
  });
}

/// A bare name that is scanned has one value in all samples, as a shared one has.
void SampleOptions::find_shared(std::span<const std::string> named) {
  for (const std::string& name : spec_.share) {
    const std::string context = "--share " + name;
    if (key_in_name(name, "--share"))
      throw InputError(context +
                       ": a shared parameter has one value for all samples. To join only some, use a tie, "
                       "as in --tie 'NAME[a]=NAME[b]'");
    const bool is_known = text::try_find_name(name, bare_.known_names).has_value();
    if (!is_known && text::try_find_name(name, bare_.labels))
      throw InputError(
          fmt::format("{}: that is a component. To share its shape, write --share '{}.*'", context, name));
    if (!is_known && name.find(',') != std::string::npos)
      throw InputError(context + ": it takes one name or pattern; repeat the option for more");
    for (const int p : parameters_matching(name, bare_, context)) shared_.insert(bare_.parameter_names[p]);
  }
  for (const NamedValue& parameter : spec_.settings.parameter) shared_.insert(parameter.name);
  for (const std::string& name : named) {
    if (!key_in_name(name, "--grid"))
      shared_.insert(bare_.parameter_names[bare_.find(name, "--grid " + name)]);
  }
  if (spec_.efficiency.empty()) return;
  const std::size_t term = text::find_name(spec_.efficiency, bare_.labels, "component", "--efficiency");
  if (const std::string& yield = bare_.parameter_names[bare_.layout->terms[term]]; is_shared(yield))
    throw InputError(fmt::format(
        "--efficiency compares the two samples' {0}, so it cannot be shared; leave {0} out of --share",
        yield));
}

void SampleOptions::refuse_keys_on_shared() const {
  const auto check = [&](std::string_view option, const auto& entries) {
    for (const auto& entry : entries) {
      if (!key_in_name(entry.name, option)) continue;
      const auto place =
          text::try_find_name(split_keyed(entry.name).value_or(KeyedName()).name, bare_.known_names);
      if (!place || !is_shared(bare_.known_names[*place])) continue;
      throw InputError(
          fmt::format("{0} {1}: all samples share {2}, so it has no copy for one. Leave out the key, or do "
                      "not --share it",
                      option, entry.name, bare_.known_names[*place]));
    }
  };
  check("--tie", spec_.settings.tie);
  check("--fix", spec_.settings.fix);
  check("--start", spec_.settings.start);
  check("--limit", spec_.settings.limit);
  check("--constrain", spec_.settings.constrain);
}

void SampleOptions::rewrite_formulas(std::span<const std::string> named) {
  for (int kind = 0; kind < kind_count(); ++kind) {
    for (Formula& tie : ties_.emplace_back(settings_[kind].tie))
      tie.expression = Rewriter(*this, kind, "--tie " + tie.name).rewrite(tie.expression, kind);
    std::vector<Formula>& derived = derived_.emplace_back(derive_);
    for (std::size_t i = 0; i < derived.size(); ++i) {
      derived[i].expression =
          Rewriter(*this, kind, "--derive " + derived[i].name, std::span(derive_).first(i))
              .rewrite(derived[i].expression, kind);
    }
  }
  for (const std::string& name : named) {
    const std::string text = Rewriter(*this, general(), "--grid " + name).rewrite(name, general());
    if (text.starts_with('('))
      throw InputError(
          fmt::format("--grid {}: it is fixed or tied; leave that out, or scan what its tie uses", name));
    named_commons_.push_back(text.starts_with('`') ? text.substr(1, text.size() - 2) : text);
  }
}

/// Any sample may lead, and must then keep the others' formulas within their limits. So each formula that
/// only one kind has becomes a guest of the others.
void SampleOptions::add_walls() {
  for (int owner = 0; owner < general(); ++owner) {
    const Model& host = apart_[owner];
    for (const int p : host.visible) {
      const std::string& name = host.parameter_names[p];
      const Interval range = host.rules[p].range;
      if (!has_keyed_tie(owner, name) || host.rules[p].is_per_event ||
          (std::isinf(range.lo) && std::isinf(range.hi)))
        continue;
      const std::string guest = keyed(name, keys_[kind_keys_[owner]]);
      for (int kind = 0; kind < kind_count(); ++kind) {
        if (kind != owner)
          ties_[kind].push_back({guest, Rewriter(*this, kind, "--tie " + guest).of_parameter(name, owner)});
      }
      guests_.push_back({guest, owner, name, /*is_formula=*/true});
    }
  }
}

Spec SampleOptions::spec_of(int kind) const {
  Spec spec = spec_;
  spec.settings = settings_[kind];
  spec.settings.tie = ties_[kind];
  spec.unused = UnusedParameters::kFree;
  spec.guest_count = static_cast<int>(guests_.size());
  for (const Guest& guest : guests_) spec.settings.parameter.push_back({guest.name, 0});
  return spec;
}

}  // namespace bellfit::model
