#include "model/lowering/earlier_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "bellfit/errors.hpp"
#include "bellfit/fit_summary.hpp"
#include "text/number_text.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

const Results& table_of(const EarlierFit& fit, std::string_view context) {
  if (fit.table == nullptr || fit.table->rows() == 0)
    throw InputError(fmt::format("{}: the table has no row", context));
  return *fit.table;
}

}  // namespace

void append_key(std::string& key, std::string_view name, std::string part) {
  std::string with_point = part;
  std::ranges::replace(with_point, ',', '.');
  if (text::to_number(with_point))
    part = with_point.substr(0, with_point.size() - (with_point.ends_with(".0") ? 2 : 0));
  if (const auto edge = name.ends_with("_lo") || name.ends_with("_hi") ? text::to_number(part) : std::nullopt)
    part = fmt::format("{}", *edge);
  key += std::to_string(part.size()) + ':' + part;
}

EarlierValues::EarlierValues(const EarlierFit& fit, const Observables& observables, std::string context)
    : table_(table_of(fit, context)), context_(std::move(context)) {
  if (table_.rows() > 1) match_groups(observables);
}

void EarlierValues::refuse(std::string_view reason) const {
  throw InputError(fmt::format("{}: {}", context_, reason));
}

bool EarlierValues::has(const std::string& name) const {
  return text::try_find_name(name, table_.names()).has_value();
}

std::string EarlierValues::cell(const std::string& name, std::int64_t row) const {
  if (table_.numbers(name).empty()) return std::string(table_.texts(name)[row]);
  std::string digits;
  text::append_number(digits, table_.numbers(name)[row] + 0.0);
  return digits;
}

/// The table may have only some of the keys. Each of its rows then serves several groups.
void EarlierValues::match_groups(const Observables& observables) {
  std::vector<std::size_t> keys;
  for (std::size_t key = 0; key < observables.key_names.size(); ++key) {
    if (has(observables.key_names[key])) keys.push_back(key);
  }
  if (keys.empty()) {
    refuse(fmt::format(
        "the table has {} rows, but no key column by which to choose one; keep one row, or use the same "
        "--group-by as in that fit",
        table_.rows()));
  }
  constexpr std::int64_t kSeveral = -1;
  std::unordered_map<std::string, std::int64_t> row_of;
  for (std::int64_t row = 0; row < table_.rows(); ++row) {
    std::string joined;
    for (const std::size_t key : keys)
      append_key(joined, observables.key_names[key], cell(observables.key_names[key], row));
    if (!row_of.try_emplace(joined, row).second) row_of[joined] = kSeveral;
  }
  rows_.resize(observables.keys.front().size());
  for (std::size_t group = 0; group < rows_.size(); ++group) {
    std::string joined;
    for (const std::size_t key : keys)
      append_key(joined, observables.key_names[key], std::string(observables.keys[key][group]));
    const auto found = row_of.find(joined);
    if (found != row_of.end() && (rows_[group] = found->second) != kSeveral) continue;
    std::vector<std::string> parts;
    parts.reserve(keys.size());
    for (const std::size_t key : keys)
      parts.push_back(fmt::format("{} = {}", observables.key_names[key], observables.keys[key][group]));
    refuse(fmt::format("the table has {} with {}; give it one, or leave the group out with --where",
                       found == row_of.end() ? "no row" : "several rows", fmt::join(parts, ", ")));
  }
}

std::vector<double> EarlierValues::column(const std::string& name) const {
  if (!has(name))
    refuse(fmt::format("the table has no column '{}'. {}", name, text::suggest(name, table_.names())));
  const std::span<const double> numbers = table_.numbers(name);
  const TextColumn& texts = table_.texts(name);
  const TextColumn* statuses =
      has("status") && table_.numbers("status").empty() ? &table_.texts("status") : nullptr;
  std::vector<double> values;
  for (const std::int64_t row : rows_) {
    const bool has_failed = statuses != nullptr && (*statuses)[row] != status_name(Status::kOk) &&
                            (*statuses)[row] != status_name(Status::kAtLimit);
    values.push_back(
        has_failed ? math::kNaN
        : numbers.empty()
            ? text::to_number(texts[row]).value_or(text::to_infinity(texts[row]).value_or(math::kNaN))
            : numbers[row]);
  }
  return values;
}

}  // namespace bellfit::model
