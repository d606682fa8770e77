#include "select/error_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "text/messages.hpp"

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

void note_order_of_errors(std::span<const std::string> observed, std::span<const std::string> errors,
                          const Observer& observer) {
  for (std::size_t c = 0; c < errors.size(); ++c) {
    const std::size_t named = named_column(observed, errors[c], c);
    if (named == c || named_column(observed, errors[named], named) == named) continue;
    return observer.note(fmt::format(
        "--errors gives '{}' to '{}', though its name suggests '{}'. It takes them in the order of the "
        "observed columns",
        text::printable(errors[c]), text::printable(observed[c]), text::printable(observed[named])));
  }
}

}  // namespace bellfit::table
