#pragma once

// NAME[key], which is one sample's copy of a parameter.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit::model {

struct KeyedName {
  std::string_view name;
  std::string_view key;
};

/// Of a whole text that ends in a key.
std::optional<KeyedName> split_keyed(std::string_view text);
std::string keyed(std::string_view name, std::string_view key);

struct NameInText {
  std::string_view spelling;  ///< a part of the text, with any backticks and key
  std::string_view name;
  std::optional<std::string_view> key{};
  bool is_called = false;  ///< as a function is
};

/// The names in an expression, in order. What is wrong with it is left for the parser to say.
std::vector<NameInText> names_in_text(std::string_view text);

/// Why a name with a key means nothing where there are no samples.
std::string describe_keyed_without_samples(std::string_view spelling);

}  // namespace bellfit::model
