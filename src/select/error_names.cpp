#include "select/error_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

/// In lower case, and without a unit in brackets.
std::string plain(std::string name) {
  name.erase(std::min(name.find_first_of("[("), name.size()));
  std::erase(name, ' ');
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

/// The observed column with the longest name that an error's holds, or the one at `own` if none is longer.
std::size_t named_column(std::span<const std::string> observed, const std::string& error, std::size_t own) {
  std::string name = plain(error);
  // The letters of these words must not pass for a column called r, s or t.
  for (const std::string_view word : {"uncertainty", "error", "sigma", "stdev", "err", "unc", "std", "sig"}) {
    if (const std::size_t place = name.find(word); place != std::string::npos)
      std::fill_n(&name[place], word.size(), '_');
  }
  const auto match = [&](std::size_t c) {
    return name.find(plain(observed[c])) != std::string::npos ? plain(observed[c]).size() : 0;
  };
  for (std::size_t c = 0; c < observed.size(); ++c) own = match(c) > match(own) ? c : own;
  return own;
}

}  // namespace

std::vector<std::string> assign_errors(std::span<const std::string> entries,
                                       std::span<const std::string> observed,
                                       const std::function<bool(std::string_view)>& is_header) {
  const auto is_named = [&](const std::string& entry) {
    return entry.find('=') != std::string::npos && !(is_header && is_header(entry));
  };
  if (std::ranges::none_of(entries, is_named)) {
    if (entries.empty() || entries.size() == observed.size()) return {entries.begin(), entries.end()};
    throw InputError(fmt::format(
        "--errors names {}, but needs {}: one for each observed column. For only some, write --errors {}={}",
        text::counted(entries.size(), "column"), observed.size(), text::printable(observed.front()),
        text::printable(entries.front())));
  }
  std::vector<std::string> names(observed.size());
  for (const std::string& entry : entries) {
    const std::string context = "--errors " + text::printable(entry);
    const text::Assignment parts = text::parse_assignment(entry, "COLUMN=ERRORS, as the others are", context);
    std::string& name = names[text::find_name(parts.name, observed, "observed column", context)];
    if (!name.empty() || parts.value.empty())
      throw InputError(context + ": give each observed column at most one column of errors");
    name = parts.value;
  }
  return names;
}

std::vector<std::optional<std::size_t>> find_error_columns(std::span<const std::string> entries,
                                                           const ColumnNames& names) {
  std::vector<std::optional<std::size_t>> columns;
  const auto is_header = [&](std::string_view entry) { return names.try_find(entry).has_value(); };
  for (const std::string& name : assign_errors(entries, names.observed_names(), is_header))
    columns.push_back(name.empty() ? std::nullopt : std::optional(names.find(name)));
  return columns;
}

void note_order_of_errors(std::span<const std::string> observed, std::span<const std::string> errors,
                          const Observer& observer) {
  for (std::size_t c = 0; c < errors.size() && errors[c].find('=') == std::string::npos; ++c) {
    const std::size_t named = named_column(observed, errors[c], c);
    if (named == c || named_column(observed, errors[named], named) == named) continue;
    return observer.note(fmt::format(
        "--errors gives '{}' to '{}', though its name suggests '{}'. It takes them in the order of the "
        "observed columns",
        text::printable(errors[c]), text::printable(observed[c]), text::printable(observed[named])));
  }
}

}  // namespace bellfit::table
