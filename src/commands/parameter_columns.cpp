#include "commands/parameter_columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "text/option_text.hpp"

namespace bellfit::commands {
namespace {

using Found = std::vector<std::optional<std::size_t>>;

std::string listed(std::span<const std::string> names) {
  constexpr std::size_t kMostListed = 40;
  if (names.size() <= kMostListed) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", listed(names.first(kMostListed)), names.size() - kMostListed);
}

/// The free parameter itself if it has a column, and otherwise the first that is tied to it and has one.
std::optional<std::size_t> giver_of(int free, const model::Model& model, const Found& found) {
  std::optional<std::size_t> giver;
  for (std::size_t place = found.size(); place-- > 0;) {
    if (!found[place] || model.rules[model.visible[place]].leader != free) continue;
    if (model.visible[place] == free) return place;
    giver = place;
  }
  return giver;
}

std::vector<std::string> other_columns(const table::Reader& reader, const Found& found,
                                       std::span<const std::size_t> keys) {
  std::vector<std::string> others;
  for (std::size_t column = 0; column < reader.names().size(); ++column) {
    if (std::ranges::count(found, std::optional(column)) + std::ranges::count(keys, column) == 0)
      others.push_back(reader.names()[column]);
  }
  return others;
}

/// Whether `function(parameters)` holds for a shape that has one of this name. They are named for the same
/// column.
template <class Function>
bool any_shape_with(const std::string& name, const Function& function) {
  const std::size_t mark = name.find('_');
  const std::array columns{mark == std::string::npos ? "" : name.substr(mark + 1)};
  return std::ranges::any_of(model::shape_catalogue(), [&](const model::SharedShape& shape) {
    const std::vector<model::ParameterInfo> parameters = shape->parameters(columns, shape->most_order);
    return std::ranges::count(parameters, name, &model::ParameterInfo::name) > 0 && function(parameters);
  });
}

}  // namespace

bool holds_a_parameter(std::span<const std::string> names, std::size_t column) {
  const std::string& name = names[column];
  const auto has = [&](const std::string& other) { return std::ranges::count(names, other) > 0; };
  const auto is_figure_of = [&](std::string_view end) { return name.ends_with(end); };
  const auto status = static_cast<std::size_t>(std::ranges::find(names, "status") - names.begin());
  if ((status < names.size() && column < status) || name.starts_with("cov_") ||
      std::ranges::any_of(std::array{"_err", "_lo", "_hi", "_pull"}, is_figure_of))
    return false;
  for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    const std::string own = name.substr(dot + 1);
    if (own == "yield" || own == "fraction" || any_shape_with(own, [](const auto&) { return true; }))
      return true;
  }
  return name == "yield" || any_shape_with(name, [&](const std::vector<model::ParameterInfo>& parameters) {
           // A lone plain word, such as index, is more likely something else.
           return (parameters.size() > 1 || name.find('_') != std::string::npos) &&
                  std::ranges::all_of(parameters, [&](const model::ParameterInfo& other) {
                    return other.name.ends_with('_') || has(other.name);
                  });
         });
}

std::vector<std::string> parameter_headers(const model::Model& model, std::span<const std::string> map) {
  std::vector<std::string> headers = model.visible_names();
  for (const std::string& option : map) {
    const std::string context = "--map " + option;
    const text::Assignment assignment = text::parse_assignment(option, "NAME=HEADER", context);
    headers[std::ranges::find(model.visible, model.find(assignment.name, context)) - model.visible.begin()] =
        assignment.value;
  }
  return headers;
}

TableDialect dialect_of_parameters(const std::string& path, const TableDialect& given,
                                   const std::vector<std::string>& headers) {
  TableDialect own;
  own.raw_text = given.raw_text;
  const bool overrules = given.separator || given.decimal || !given.header;
  std::error_code unreadable;  // the reader says why
  if (!overrules || path == "-" || !std::filesystem::is_regular_file(path, unreadable)) return own;
  TableDialect as_data = given;
  as_data.table.clear();
  try {
    const table::Reader trial(path, own, 1, {}, {.wanted_names = headers});
    const auto is_shown = [&](const std::string& name) {
      return !name.starts_with('@') && trial.try_find(name);
    };
    if (std::ranges::none_of(headers, is_shown)) return as_data;
    if (trial.layout().syntax.separator != ',' && trial.names().size() > 1) own.decimal = given.decimal;
    return own;
  } catch (const InputError&) {
    return as_data;
  }
}

ParameterColumns find_parameter_columns(const model::Model& model, std::span<const std::string> headers,
                                        const table::Reader& reader, std::span<const std::size_t> keys,
                                        const Observer& observer) {
  const std::vector<std::string> names = model.visible_names();
  Found found;
  for (std::size_t p = 0; p < headers.size(); ++p) {
    const bool is_mapped = headers[p] != names[p];
    found.push_back(is_mapped ? reader.find(headers[p]) : reader.try_find(headers[p]));
  }
  const std::vector<std::string> others = other_columns(reader, found, keys);

  ParameterColumns given;
  std::vector<std::string> missing;
  for (const int free : model.free_parameters()) {
    if (model.is_guest(free)) continue;
    if (const auto giver = giver_of(free, model, found)) {
      given.columns.push_back(*found[*giver]);
      given.names.push_back(names[*giver]);
    } else {
      missing.push_back(model.parameter_names[free]);
    }
  }
  if (!missing.empty()) {
    throw InputError(fmt::format(
        "{} has no column for {}; add one, name another with --map NAME=HEADER, or use --fix NAME=V. {}",
        reader.label(), listed(missing), others.empty() ? "" : text::suggest(missing.front(), others)));
  }

  std::vector<std::string> overruled;
  for (std::size_t p = 0; p < found.size(); ++p) {
    if (found[p] && std::ranges::count(given.names, names[p]) == 0) overruled.push_back(headers[p]);
  }
  if (!overruled.empty())
    observer.note(
        fmt::format("{}: fixes and ties overrule these columns: {}", reader.label(), listed(overruled)));
  if (!others.empty())
    observer.note(fmt::format("{}: these columns are no parameter: {}", reader.label(), listed(others)));
  return given;
}

}  // namespace bellfit::commands
