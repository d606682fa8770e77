#include "cli/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "bellfit/errors.hpp"

namespace bellfit::cli {
namespace {

std::string text_of(const toml::node& node, const std::string& key) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) {
    const std::string digits = fmt::format("{}", real->get());
    return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
  }
  if (!node.is_value())
    throw InputError(fmt::format("--config: {} takes a value or a flat array of them", key));
  std::ostringstream text;
  text << toml::node_view(node);
  return text.str();
}

void flatten(const toml::node& node, std::vector<std::string> path, std::vector<Setting>& settings) {
  if (const toml::table* table = node.as_table()) {
    path.emplace_back();
    for (const auto& [key, value] : *table) {
      path.back() = key.str();
      flatten(value, path, settings);
    }
  } else if (node.is_array_of_tables()) {
    for (const toml::node& element : *node.as_array()) flatten(element, path, settings);
  } else if (const toml::array* array = node.as_array()) {
    settings.push_back({path, {}});
    for (const toml::node& element : *array) settings.back().values.push_back(text_of(element, path.back()));
  } else {
    settings.push_back({path, {text_of(node, path.back())}});
  }
}

std::vector<Setting> read_toml(std::string_view text) {
  std::vector<Setting> settings;
  flatten(toml::parse(text), {}, settings);
  return settings;
}

std::optional<std::vector<Setting>> try_toml(std::string_view text) {
  try {
    return read_toml(text);
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

// The migration from bellfit 0.1, whose files are TOML but for these liberties: values without quotes, lists
// without brackets, a flag without a value, a key repeated on the next line, and comments that begin with
// `;`.

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string_view without_comment(std::string_view text) { return trimmed(text.substr(0, text.find('#'))); }

/// Nothing if a quote is left open, or text follows it.
std::optional<std::vector<std::string>> split_bare(std::string_view list, char separator) {
  std::vector<std::string> values;
  for (list = trimmed(list); !list.empty();
       list = trimmed(list.substr(std::min<std::size_t>(1, list.size())))) {
    const bool is_quoted = list[0] == '"' || list[0] == '\'';
    const std::size_t end = is_quoted ? list.find(list[0], 1) : std::min(list.find(separator), list.size());
    if (end == std::string_view::npos) return std::nullopt;
    values.emplace_back(is_quoted ? list.substr(1, end - 1) : trimmed(list.substr(0, end)));
    list.remove_prefix(is_quoted ? end + 1 : end);
    if (separator != ' ') list = trimmed(list);
    if (!list.empty() && list[0] != separator) return std::nullopt;
  }
  return values;
}

/// The values behind a key. An array goes on in the further lines.
std::optional<std::vector<std::string>> migrate_value(std::string_view start, std::istream& lines) {
  std::string whole(start);
  std::string bare(without_comment(start));
  for (std::string line;; whole += '\n' + line, bare += without_comment(line)) {
    const auto proper = try_toml("key = " + whole);
    if (proper && proper->size() == 1 && proper->front().path.size() == 1) return proper->front().values;
    if (bare.empty() || bare[0] == '{') return std::nullopt;
    if (bare[0] != '[') return split_bare(bare, bare.find(',') != std::string::npos ? ',' : ' ');
    if (bare.ends_with(']')) return split_bare(std::string_view(bare).substr(1, bare.size() - 2), ',');
    if (!std::getline(lines, line)) return std::nullopt;
  }
}

/// Nothing if the file is malformed in that format too. toml++ still reads the sections and keys.
std::optional<std::vector<Setting>> migrate(std::string_view text) {
  std::vector<Setting> settings;
  std::istringstream lines{std::string(text)};
  std::string section;
  for (std::string stored; std::getline(lines, stored);) {
    const std::string_view line = trimmed(stored);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      section = line;
      if (try_toml(section)) continue;
      return std::nullopt;
    }
    const std::size_t sign = without_comment(line).find('=');
    const auto key = try_toml(fmt::format("{}\n{} = 0", section, without_comment(line.substr(0, sign))));
    const auto values =
        migrate_value(sign == std::string_view::npos ? "true" : trimmed(line.substr(sign + 1)), lines);
    if (!key || key->size() != 1 || !values) return std::nullopt;
    if (settings.empty() || settings.back().path != key->front().path)
      settings.push_back({key->front().path, {}});
    settings.back().values.insert(settings.back().values.end(), values->begin(), values->end());
    if (std::ranges::count(settings, settings.back().path, &Setting::path) > 1) return std::nullopt;
  }
  return settings;
}

}  // namespace

std::vector<Setting> read_config(std::string_view text) {
  try {
    return read_toml(text);
  } catch (const toml::parse_error& error) {
    if (auto settings = migrate(text)) return std::move(*settings);
    throw InputError(fmt::format("--config: line {}, column {}: {}. The file must be whole, and TOML",
                                 error.source().begin.line, error.source().begin.column,
                                 error.description()));
  }
}

}  // namespace bellfit::cli
