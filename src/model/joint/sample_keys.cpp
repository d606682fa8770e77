#include "model/joint/sample_keys.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "bellfit/errors.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

struct Spelling {
  std::string_view pass;
  std::string_view fail;
};
/// A word's first spelling also serves for any other case of it.
constexpr Spelling kSpellings[] = {{"pass", "fail"},  {"Pass", "Fail"},  {"PASS", "FAIL"}, {"true", "false"},
                                   {"True", "False"}, {"TRUE", "FALSE"}, {"1", "0"}};

/// The key of the failing sample that goes with that of a passing one, or nothing if it means no pass.
std::optional<std::string> opposite_of_pass(std::string_view key) {
  if (text::to_number(key) == 1) key = "1";
  const Spelling* found = std::ranges::find(kSpellings, key, &Spelling::pass);
  if (found == std::end(kSpellings))
    found = std::ranges::find_if(kSpellings,
                                 [&](Spelling own) { return text::equal_ignoring_case(key, own.pass); });
  return found != std::end(kSpellings) ? std::optional<std::string>(found->fail) : std::nullopt;
}

std::optional<double> value_of(std::string_view key) {
  if (text::equal_ignoring_case(key, "true")) return 1;
  return text::equal_ignoring_case(key, "false") ? 0 : text::to_number(key);
}

bool means_pass(std::string_view key) { return opposite_of_pass(key).has_value(); }

}  // namespace

int SampleKeys::add(std::string_view key) {
  const auto [entry, is_new] = numbers_.try_emplace(std::string(key), size());
  if (is_new) keys_.emplace_back(key);
  return entry->second;
}

std::string SampleKeys::listed() const {
  constexpr std::size_t kMostListed = 8;
  if (keys_.empty()) return "no key";
  return fmt::format(
      "{}{}", fmt::join(std::span(keys_).first(std::min(keys_.size(), kMostListed)), ", "),
      keys_.size() > kMostListed ? fmt::format(" and {} more", keys_.size() - kMostListed) : "");
}

int SampleKeys::find(std::string_view key, std::string_view context) const {
  if (const auto found = numbers_.find(std::string(key)); found != numbers_.end()) return found->second;
  const auto is_alike = [&, number = value_of(key)](const std::string& own) {
    return number ? value_of(own) == number : text::equal_ignoring_case(own, key);
  };
  if (std::ranges::count_if(keys_, is_alike) == 1)
    return static_cast<int>(std::ranges::find_if(keys_, is_alike) - keys_.begin());
  throw InputError(fmt::format("{}: no sample has the key '{}'; --split-by {} gives {}.{}", context, key,
                               column_, listed(),
                               has_groups_ ? " A group's key cannot stand there, since groups are fitted "
                                             "apart; to tie them, --split-by their column"
                                           : ""));
}

void SampleKeys::imply_passing() {
  const Spelling* found =
      keys_.empty() ? kSpellings : std::ranges::find(kSpellings, keys_.front(), &Spelling::fail);
  if (size() > 1 || found == std::end(kSpellings)) return;
  *this = {column_, has_groups_};
  add(found->pass);
  add(found->fail);
}

void SampleKeys::complete_outcomes() {
  if (size() > 2) {
    throw InputError(fmt::format(
        "--efficiency needs a passing and a failing sample, but --split-by {0} gives {1}. Make "
        "two of them, as in "
        "--define 'pass={0}{2}' --split-by pass, or leave the others out with --where",
        column_, listed(),
        fmt::format(fmt::runtime(text::to_number(keys_.front()) ? "<={}" : "==\"{}\""), keys_.front())));
  }
  if (std::ranges::count_if(keys_, means_pass) != 1) {
    throw InputError(
        fmt::format("--efficiency needs one sample with the key 1, true or pass, but --split-by {0} gives "
                    "{1}. Say which passes, "
                    "as in --define 'pass={0}==\"{2}\"' --split-by pass",
                    column_, listed(), keys_.empty() ? "yes" : keys_.front()));
  }
  if (size() == 1) add(opposite_of_pass(keys_.front()).value_or(""));
}

SampleKeys::Outcomes SampleKeys::outcomes() const {
  return means_pass(keys_.front()) ? Outcomes{0, 1} : Outcomes{1, 0};
}

}  // namespace bellfit::model
