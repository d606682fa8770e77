#include "commands/true_from.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "bellfit/errors.hpp"
#include "commands/parameter_columns.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/true_model.hpp"
#include "inference/toys/truth.hpp"
#include "model/keyed_names.hpp"
#include "options/parse_options.hpp"
#include "text/messages.hpp"

namespace bellfit::commands {
namespace {

/// A fit's table, with the columns that hold parameters.
class TrueTable {
 public:
  /// `model` serves only for its parameters' names. `key` is empty for a table of one row.
  TrueTable(const SimulateCommand& command, const model::Model& model, const std::string& key,
            const inference::WorkerPool& readers)
      : context_("--true-from " + command.true_from), known_(model.visible_names()) {
    table::Reader reader(command.true_from, dialect_of_parameters(command.true_from, command.dialect, known_),
                         readers.threads(), readers.observer(), {.wanted_names = known_});
    table::Request request = request_parameters(reader);
    const auto key_column = key.empty() ? std::nullopt : reader.try_find(key);
    const auto status = reader.try_find("status");
    if (key_column) request.texts.push_back(*key_column);
    if (status) request.texts.push_back(*status);
    while (const std::optional<table::Block> block = reader.next(request)) {
      for (std::int64_t row = 0; row < block->rows; ++row) add_row(*block, row, key_column.has_value());
      const std::string_view verdict = status ? block->texts.back()[0] : "";
      if (verdict != "singular" && verdict != "not_converged") continue;
      readers.observer().note(fmt::format(
          "{}: that fit is {}, so its values show only where the search stopped", context_, verdict));
    }
    if (rows.empty() || (rows.size() > 1 && !key_column)) {
      throw InputError(fmt::format(
          "{}: the table has {}; keep just the one that holds the true values{}", context_,
          rows.empty() ? "no row" : "several rows",
          reader.try_find("joint_log_likelihood") ? ", or give --split-by the column of its samples" : ""));
    }
  }

  std::vector<std::vector<NamedValue>> rows;  ///< without their empty cells
  std::vector<std::string> keys;              ///< of the rows, if the table has that column

 private:
  table::Request request_parameters(const table::Reader& reader) {
    table::Request request;
    for (const std::string& name : known_) {
      const auto column = reader.try_find(name);
      if (!column) continue;
      request.numbers.push_back(*column);
      names_.push_back(name);
    }
    for (std::size_t column = 0; column < reader.names().size(); ++column) {
      if (std::ranges::count(request.numbers, column) > 0 || !holds_a_parameter(reader.names(), column))
        continue;
      request.numbers.push_back(column);
      names_.push_back(reader.names()[column]);
    }
    for (std::size_t place = 0; place < names_.size(); ++place)
      request.may_be_infinite.push_back(place);  // The model decides.
    return request;
  }

  void add_row(const table::Block& block, std::int64_t row, bool has_key) {
    if (has_key) keys.emplace_back(block.texts.front()[row]);
    std::vector<NamedValue>& values = rows.emplace_back();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (std::isnan(block.numbers[i][row])) continue;
      if (std::ranges::count(known_, names_[i]) == 0) {
        throw InputError(
            fmt::format("{}: it has a value for {}, which this model lacks. Give the --model and "
                        "--extended of that fit, or empty the cell",
                        context_, text::printable(names_[i])));
      }
      values.push_back({names_[i], block.numbers[i][row]});
    }
  }

  std::string context_;
  std::vector<std::string> known_;
  std::vector<std::string> names_;  ///< of the columns that are read
};

/// Those that a formula gives are left out.
std::vector<NamedValue> untied(std::vector<NamedValue> values, const model::Model& model) {
  std::erase_if(values, [&](const NamedValue& own) {
    return model.rules[model.find(own.name, "--true-from")].formula.has_value();
  });
  return values;
}

/// The names alone, which are known before the samples' keys are.
model::Model outline_for_names(const SimulationOptions& options) {
  ModelOptions bare{.model = options.true_model.empty() ? options.model.model : options.true_model,
                    .extended = options.model.extended,
                    .fix = {},
                    .start = {},
                    .limit = {},
                    .tie = {},
                    .constrain = {},
                    .parameter = options.model.parameter,
                    .settings = {options.model.settings.parameter},
                    .shape = options.model.shape,
                    .template_files = options.model.template_files,
                    .templates = options.model.templates};
  model::Spec spec = options::parse_model(bare);
  spec.unused = model::UnusedParameters::kFree;
  return model::make_outline(spec, inference::observables_of(options));
}

/// A --true without a key takes the place of all rows' values.
std::vector<NamedValue> joint_values(const SimulateCommand& command, const TrueTable& table,
                                     SimulationOptions& options) {
  std::unordered_map<std::string, std::size_t> row_of;
  for (const std::string& key : table.keys) {
    if (row_of.try_emplace(key, row_of.size()).second) continue;
    throw InputError(
        fmt::format("--true-from {}: the table has several rows with {} = {}; keep those of one group",
                    command.true_from, options.split_by, key));
  }
  if (options.samples.empty()) options.samples = table.keys;
  const model::JointModel joint = inference::joint_model_to_draw(inference::as_drawn(options));
  const std::vector<NamedValue> later = options::parse_truth(options);
  std::vector<NamedValue> values;
  for (int key = 0; key < joint.keys.size(); ++key) {
    const auto row = row_of.find(joint.keys[key]);
    if (row == row_of.end() && !table.keys.empty()) continue;
    for (const NamedValue& own :
         untied(table.rows[table.keys.empty() ? 0 : row->second], joint.kinds[joint.kind_of_key[key]])) {
      if (std::ranges::count(later, own.name, &NamedValue::name) == 0)
        values.push_back({model::keyed(own.name, joint.keys[key]), own.value});
    }
  }
  return values;
}

}  // namespace

void add_true_values(const SimulateCommand& command, const inference::WorkerPool& readers,
                     SimulationOptions& options) {
  std::vector<NamedValue> values;
  if (options.split_by.empty()) {
    const model::Model model = inference::model_to_draw(inference::as_drawn(options));
    values = untied(TrueTable(command, model, "", readers).rows.front(), model);
  } else {
    values = joint_values(command, TrueTable(command, outline_for_names(options), options.split_by, readers),
                          options);
  }
  options.true_values.insert(options.true_values.begin(), values.begin(), values.end());
}

}  // namespace bellfit::commands
