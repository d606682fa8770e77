#pragma once

#include "bellfit/errors.hpp"
#include "expression/parse.hpp"
#include "model/keyed_names.hpp"
#include "model/model.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {

/// The names in a formula over a model's parameters.
class ParameterScope : public expression::Scope {
 public:
  explicit ParameterScope(Model& model) : model_(model) {}

  /// Text that is exactly a parameter's name means that parameter, whatever signs it holds.
  expression::Node parse(std::string_view text, const std::string& option) {
    lacks_a_name_ = false;
    if (const auto whole = text::try_find_name(text::trim(text), model_.known_names)) return node_of(*whole);
    for (const NameInText& name : names_in_text(text)) {
      if (name.key) throw InputError(option + ": " + describe_keyed_without_samples(name.spelling));
    }
    return expression::parse(text, option, *this, model_.graph);
  }
  /// Whether the last formula named what only a larger model of the range has. That is NaN here.
  bool lacks_a_name() const { return lacks_a_name_; }

  std::optional<expression::Node> find(std::string_view name) override {
    const auto known = text::try_find_name(name, model_.known_names);
    if (!known || (name == "pi" && model_.known_names[*known] != name)) return std::nullopt;
    return node_of(*known);
  }
  std::string describe_unknown(std::string_view name) const override { return model_.describe_unknown(name); }

 protected:
  Model& model() const { return model_; }
  expression::Node lacking() {
    lacks_a_name_ = true;
    return model_.graph.constant(math::kNaN);
  }

 private:
  expression::Node node_of(std::size_t known) {
    const auto parameter = model_.find_known(model_.known_names[known], "");
    return parameter ? model_.graph.input(*parameter) : lacking();
  }

  Model& model_;
  bool lacks_a_name_ = false;
};

}  // namespace bellfit::model
