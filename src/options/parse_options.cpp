#include "options/parse_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bellfit/errors.hpp"
#include "expression/scanner.hpp"
#include "model/convolution.hpp"
#include "options/fit_table_file.hpp"
#include "options/model_text.hpp"
#include "options/shape_text.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::options {
namespace {

/// One use of an option, split into its name and its value.
struct Parts {
  Parts(std::string_view option, const std::string& text, std::string_view form)
      : context(fmt::format("{} {}", option, text)) {
    const std::size_t file = text.find("=@");  // a path may hold equals signs itself
    const text::Assignment parts = text::parse_assignment(
        file == std::string::npos ? text : std::string_view(text).substr(0, file + 1), form, context);
    name = parts.name;
    value = file == std::string::npos ? parts.value : std::string_view(text).substr(file + 1);
  }

  bool names_file() const { return value.starts_with('@'); }
  std::string path() const { return std::string(value.substr(1)); }
  /// The model says which parameters may be infinite.
  double number() const {
    const std::optional<double> infinity = text::to_infinity(value);
    return infinity ? *infinity : text::parse_number(value, context);
  }
  std::vector<double> numbers(std::size_t count, std::string_view form) const {
    std::vector<double> found;
    const std::vector<std::string_view> pieces = text::split(value, ':');
    if (pieces.size() != count) throw InputError(fmt::format("{}: expected {}", context, form));
    found.reserve(count);
    for (const std::string_view piece : pieces) found.push_back(text::parse_number(piece, context));
    return found;
  }

  std::string context;
  std::string name;
  std::string_view value;
};

Formula parse_formula(std::string_view option, const std::string& text) {
  const text::Assignment parts = text::parse_formula(text, fmt::format("{} {}", option, text::excerpt(text)));
  return {std::string(parts.name), std::string(parts.value)};
}

/// Reads each table once, however many options name it.
class FitTables {
 public:
  explicit FitTables(const Observer& observer) : observer_(observer) {}

  const EarlierFit& of(const Parts& parts) {
    const std::string path = parts.path();
    if (path.empty()) throw InputError(parts.context + ": expected the path of a fit's table after the @");
    if (!tables_.contains(path))
      tables_[path] = {std::make_shared<Results>(read_fit_table(path, observer_)), path};
    return tables_[path];
  }

  ModelSettings::Value value(std::string_view option, const std::string& text) {
    const Parts parts(option, text, "NAME=V");
    if (parts.names_file()) return {parts.name, of(parts)};
    return {parts.name, parts.number()};
  }

  ModelSettings::Constraint constraint(const std::string& text) {
    const Parts parts("--constrain", text, "NAME=MEAN:SD");
    if (parts.names_file()) return {parts.name, of(parts)};
    const std::vector<double> numbers = parts.numbers(2, "NAME=MEAN:SD");
    return {parts.name, ModelSettings::Normal{numbers[0], numbers[1]}};
  }

 private:
  const Observer& observer_;
  std::map<std::string, EarlierFit> tables_;
};

std::pair<std::string, std::string> name_and_path_of(const std::string& text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string::npos || sign + 1 == text.size())
    throw InputError(fmt::format("--template {}: expected NAME=FILE, as in mc=mc.csv", text));
  return {std::string(text::trim(std::string_view(text).substr(0, sign))), text.substr(sign + 1)};
}

std::vector<model::SharedShape> shapes_in(std::span<const model::Term> terms) {
  std::vector<model::SharedShape> shapes;
  for (const model::Term& term : terms) {
    for (const model::ShapePart& part :
         term.shape ? model::parts_of(term.shape, 0, "") : std::vector<model::ShapePart>()) {
      if (part.shape) shapes.push_back(part.shape);
    }
    std::ranges::move(shapes_in(term.parts), std::back_inserter(shapes));
    std::ranges::move(shapes_in(term.factors), std::back_inserter(shapes));
  }
  return shapes;
}

}  // namespace

model::Spec parse_model(const ModelOptions& options, const Observer& observer) {
  const std::vector<std::string> forms{"full", "diag", "spherical", "tied"};
  const std::size_t form =
      text::find_name(options.covariance, forms, "form", "--covariance " + options.covariance);
  std::vector<Template> templates = options.templates;
  for (const std::string& text : options.template_files) {
    const auto [name, path] = name_and_path_of(text);
    templates.push_back(read_template(name, path, observer));
  }
  const std::vector<model::SharedShape> shapes = parse_shapes(options.shape, std::move(templates));
  model::Spec spec{parse_model_text(options.model, shapes),
                   options.extended,
                   static_cast<model::CovarianceForm>(form),
                   options.settings,
                   options.share,
                   options.efficiency};
  for (const model::SharedShape& shape : shapes) {
    if (std::ranges::count(shapes_in(spec.sums.back().terms), shape) == 0)
      observer.note(fmt::format("{0} {1} has no effect unless --model names it, as in --model {1}",
                                option_of(*shape), shape->name));
  }
  ModelSettings& settings = spec.settings;
  for (const std::string& text : options.parameter) {
    const Parts parts("--parameter", text, "NAME=START");
    settings.parameter.push_back({parts.name, parts.number()});
  }
  for (const std::string& text : options.tie) settings.tie.push_back(parse_formula("--tie", text));
  for (const std::string& text : options.limit) {
    const Parts parts("--limit", text, "NAME=LO:HI");
    settings.limit.push_back({parts.name, text::parse_interval(parts.value, parts.context)});
  }
  FitTables tables(observer);
  for (const std::string& text : options.fix) settings.fix.push_back(tables.value("--fix", text));
  for (const std::string& text : options.start) settings.start.push_back(tables.value("--start", text));
  for (const std::string& text : options.constrain) settings.constrain.push_back(tables.constraint(text));
  return spec;
}

std::vector<std::string> tables_named_by(const ModelOptions& options) {
  std::vector<std::string> paths;
  for (const auto* texts : {&options.fix, &options.start, &options.constrain}) {
    for (const std::string& text : *texts) {
      const std::size_t file = text.find("=@");
      if (file != std::string::npos && std::ranges::count(paths, text.substr(file + 2)) == 0)
        paths.push_back(text.substr(file + 2));
    }
  }
  for (const std::string& text : options.template_files) paths.push_back(name_and_path_of(text).second);
  return paths;
}

std::vector<Formula> parse_derived(const FitOptions& options) {
  std::vector<Formula> derived;
  derived.reserve(options.derive.size());
  for (const std::string& text : options.derive) derived.push_back(parse_formula("--derive", text));
  return derived;
}

std::vector<GridAxis> parse_axes(const ScanOptions& options) {
  constexpr double kLargestCount = 0x1p62;  // far beyond any grid, and still a whole number of 64 bits
  std::vector<GridAxis> axes = options.axes;
  for (const std::string& text : options.grid) {
    const Parts parts("--grid", text, "NAME=LO:HI:COUNT");
    const std::vector<double> numbers = parts.numbers(3, "NAME=LO:HI:COUNT");
    if (numbers[2] < 1 || numbers[2] != std::floor(numbers[2]))
      throw InputError(parts.context + ": COUNT must be a whole number, 1 or more");
    axes.push_back(
        {parts.name, numbers[0], numbers[1], static_cast<std::int64_t>(std::min(numbers[2], kLargestCount))});
  }
  return axes;
}

std::vector<GridAxis> parse_axes(const SearchOptions& options) {
  return parse_axes(ScanOptions{.grid = options.grid, .search = {}, .axes = options.axes});
}

std::vector<NamedValue> parse_truth(const SimulationOptions& options) {
  std::vector<NamedValue> truth = options.true_values;
  for (const std::string& text : options.truth) {
    const Parts parts("--true", text, "NAME=V");
    truth.push_back({parts.name, parts.number()});
  }
  return truth;
}

}  // namespace bellfit::options

std::vector<std::string> bellfit::names_in_formulas(const ModelOptions& model) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view formula) {
    for (const std::string& word : expression::words_in(formula)) {
      if (std::ranges::count(names, word) == 0) names.push_back(word);
    }
  };
  for (const Formula& tie : model.settings.tie) add(tie.expression);
  for (const std::string& tie : model.tie) add(options::parse_formula("--tie", tie).expression);
  std::vector<Template> templates;  // Only their names matter here.
  for (const Template& own : model.templates) templates.emplace_back().name = own.name;
  for (const std::string& text : model.template_files)
    templates.emplace_back().name = options::name_and_path_of(text).first;
  const std::vector<model::Sum> sums =
      options::parse_model_text(model.model, options::parse_shapes(model.shape, templates));
  for (const model::SharedShape& shape : options::shapes_in(sums.back().terms)) {
    if (shape->is_users) add(shape->formula);
  }
  return names;
}
