#include "commands/group_finder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::commands {

GroupFinder::GroupFinder(const inference::Session& session, std::size_t text_keys)
    : names_(session.key_names()),
      text_keys_(text_keys),
      end_of_edges_(names_.size() - (session.samples() != nullptr ? 1 : 0)) {
  groups_.reserve(session.group_count());
  for (std::int64_t group = 0; group < session.group_count(); ++group)
    groups_.emplace(joined(session.keys(), group), group);
}

std::string GroupFinder::joined(std::span<const TextColumn> keys, std::size_t row) const {
  std::string all;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    std::string part(keys[key][row]);
    if (key >= text_keys_ && key < end_of_edges_) {
      std::ranges::replace(part, ',', '.');
      if (const auto edge = text::to_number(part)) part = fmt::format("{}", *edge);
    }
    all +=
        std::to_string(part.size()) + ':' + part;  // with its length, so that ("a", "bc") is not ("ab", "c")
  }
  return all;
}

std::vector<std::int64_t> GroupFinder::find(std::span<const TextColumn> keys,
                                            const std::string& table) const {
  std::vector<std::int64_t> groups(keys.front().size());
  for (std::int64_t row = 0; row < std::ssize(groups); ++row) {
    const auto found = groups_.find(joined(keys, row));
    if (found == groups_.end()) {
      throw InputError(fmt::format("{}: the data have no group with {}; remove the row{}", table,
                                   text::excerpt(text::key_text(names_, keys, row)),
                                   end_of_edges_ == names_.size()
                                       ? ", or the key columns to meet every group"
                                       : ", or give the --efficiency of that fit"));
    }
    groups[row] = found->second;
  }
  return groups;
}

}  // namespace bellfit::commands
