#include "inference/toys/true_model.hpp"

#include "bellfit/errors.hpp"
#include "inference/toys/joint_truth.hpp"
#include "inference/toys/truth.hpp"
#include "model/keyed_names.hpp"
#include "options/parse_options.hpp"
#include "text/option_text.hpp"

namespace bellfit::inference {
namespace {

void make_drawn_model(const SimulationOptions& options, std::vector<Formula> derive = {}) {
  if (!options.split_by.empty()) return void(joint_model_to_draw(options, std::move(derive)));
  const model::Model model = model_to_draw(options);
  model::with_derived(model, derive, model);
}

bool is_drawable(const SimulationOptions& options, std::vector<Formula> derive = {}) {
  try {
    make_drawn_model(options, std::move(derive));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Makes a change to the options if they still give a model after it.
void try_change(SimulationOptions& options, const std::function<void(ModelOptions&)>& change) {
  const ModelOptions before = options.model;
  change(options.model);
  if (!is_drawable(options)) options.model = before;
}

void add_tie(const Formula& tie, std::span<const NamedValue> parameters, ModelSettings& settings) {
  settings.tie.push_back(tie);
  for (const model::NameInText& used : model::names_in_text(tie.expression)) {
    const auto is_used = [&](const NamedValue& parameter) {
      return text::equal_ignoring_case(parameter.name, used.name);
    };
    const auto found = std::ranges::find_if(parameters, is_used);
    if (found != parameters.end() && std::ranges::none_of(settings.parameter, is_used))
      settings.parameter.push_back(*found);
  }
}

}  // namespace

SimulationOptions as_drawn(const SimulationOptions& options) {
  if (options.true_model.empty()) return options;
  const ModelOptions& fitted = options.model;
  SimulationOptions drawn = options;
  drawn.true_model.clear();
  drawn.model = {.model = options.true_model,
                 .extended = fitted.extended,
                 .covariance = fitted.covariance,
                 .fix = {},
                 .start = {},
                 .limit = {},
                 .tie = {},
                 .constrain = {},
                 .shape = fitted.shape,
                 .efficiency = fitted.efficiency,
                 .template_files = fitted.template_files,
                 .templates = fitted.templates};
  try {
    make_drawn_model(drawn);
  } catch (const InputError& error) {
    std::string message = error.what();
    throw InputError(message.starts_with("--model") ? message.insert(2, "true-")
                                                    : "--true-model: " + message);
  }
  const ModelSettings settings = options::parse_model(fitted).settings;
  const std::vector<NamedValue> truth = options::parse_truth(options);
  for (const std::string& name : fitted.share)
    try_change(drawn, [&](ModelOptions& model) { model.share.push_back(name); });
  for (const Formula& tie : settings.tie) {
    const auto is_tied = [&](const NamedValue& given) {
      return text::equal_ignoring_case(given.name, tie.name);
    };
    if (std::ranges::none_of(truth, is_tied))
      try_change(drawn, [&](ModelOptions& model) { add_tie(tie, settings.parameter, model.settings); });
  }
  for (const ModelSettings::Value& fix : settings.fix)
    try_change(drawn, [&](ModelOptions& model) { model.settings.fix.push_back(fix); });
  return drawn;
}

std::vector<Formula> derivable(const SimulationOptions& options, std::span<const Formula> derive) {
  std::vector<Formula> kept;
  for (const Formula& formula : derive) {
    kept.push_back(formula);
    if (!is_drawable(options, kept)) kept.pop_back();
  }
  return kept;
}

}  // namespace bellfit::inference
