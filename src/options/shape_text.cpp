#include "options/shape_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "bellfit/errors.hpp"
#include "expression/scanner.hpp"
#include "model/convolution.hpp"
#include "model/user_shape.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::options {
namespace {

constexpr std::string_view kShapeForm = "NAME(PARAMETER=START,...)=FORMULA";

bool is_plain_word(std::string_view name) {
  const auto belongs = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter > 127;
  };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
         std::ranges::all_of(name, belongs);
}

std::vector<NamedValue> parse_starts(std::string_view list, std::string_view formula,
                                     const std::string& context) {
  std::vector<NamedValue> starts;
  if (text::trim(list).empty()) return starts;
  const std::vector<std::string> used = expression::words_in(formula);
  for (const std::string_view entry : text::split(list, ',')) {
    if (entry.find('=') == std::string_view::npos) {
      throw InputError(
          fmt::format("{0}: the brackets hold the parameters with their starts, as in ({1}=1). The columns "
                      "are not listed",
                      context, text::printable(entry)));
    }
    const text::Assignment parts = text::parse_assignment(entry, kShapeForm, context);
    const std::string name(parts.name);
    if (!is_plain_word(name) || name == "yield" || name == "fraction" ||
        std::ranges::count(starts, name, &NamedValue::name) > 0)
      throw InputError(fmt::format("{}: {} cannot name a parameter, or is taken; choose another plain word",
                                   context, text::excerpt(name)));
    if (std::ranges::count(used, name) == 0)
      throw InputError(fmt::format(
          "{}: the formula does not use '{}'; write it there by name, or take it out of the brackets",
          context, name));
    starts.push_back({name, text::parse_number(parts.value, context)});
  }
  return starts;
}

model::SharedShape parse_shape(std::string_view option) {
  const std::string context = "--shape " + text::excerpt(option);
  const std::size_t end = option.find_first_of("(=");
  const bool has_list = end != std::string_view::npos && option[end] == '(';
  const std::size_t closing = has_list ? option.find(')') : end;
  const std::string_view rest =
      closing == std::string_view::npos ? "" : text::trim(option.substr(closing + (has_list ? 1 : 0)));
  const std::string name(text::trim(option.substr(0, end)));
  if (!rest.starts_with('=') || !is_plain_word(name))
    throw InputError(
        fmt::format("{}: expected {}, as in 'plummer(a=1)=r/(1+(r/a)^2)^2'", context, kShapeForm));
  const std::string formula(text::trim(rest.substr(1)));
  return model::make_user_shape(
      name, parse_starts(has_list ? option.substr(end + 1, closing - end - 1) : "", formula, context),
      formula);
}

}  // namespace

std::vector<model::SharedShape> parse_shapes(std::span<const std::string> texts,
                                             std::vector<Template> templates) {
  std::vector<model::SharedShape> given(texts.size());
  std::ranges::transform(texts, given.begin(), parse_shape);
  for (Template& own : templates) {
    if (!is_plain_word(own.name))
      throw InputError(fmt::format("--template {}: the name must be a plain word, as in --template mc=mc.csv",
                                   text::excerpt(own.name)));
    given.push_back(model::make_template_shape(std::make_shared<const Template>(std::move(own))));
  }
  std::vector<model::SharedShape> shapes;
  for (const model::SharedShape& shape : given) {
    const auto has_its_name = [&](const model::SharedShape& other) { return other->name == shape->name; };
    if (std::ranges::any_of(shapes, has_its_name) ||
        std::ranges::any_of(model::shape_catalogue(), has_its_name))
      throw InputError(
          fmt::format("{0} {1}: there is a shape of that name already; choose another, such as my_{1}",
                      option_of(*shape), shape->name));
    shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace bellfit::options
