#pragma once

// The words of the expression language, and errors that point into its text.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit::expression {

/// Takes words off an expression. Each function first passes over blanks.
class Scanner {
 public:
  /// `option` starts every error, as in "--define r".
  Scanner(std::string_view text, std::string_view option) : text_(text), option_(option) {}

  std::size_t position();
  void move_to(std::size_t position) { position_ = position; }
  std::string_view rest() { return text_.substr(position()); }

  bool take(std::string_view sign);
  /// Its digits, with no sign.
  std::optional<std::string_view> take_number();
  /// A plain word, which may hold points or begin with @, or what stands between backticks.
  std::optional<std::string_view> take_name();
  /// What stands in square brackets right behind a name, without blanks or quotes around it.
  std::optional<std::string_view> take_key();
  /// What stands between single or double quotes.
  std::optional<std::string_view> take_text();

  /// The message of an ExpressionError at that place.
  std::string describe(std::size_t position, std::string_view cause) const;
  [[noreturn]] void fail(std::size_t position, std::string_view cause) const;

 private:
  std::optional<std::string_view> take_between(char quote);

  std::string_view text_;
  std::string_view option_;
  std::size_t position_ = 0;
};

/// The first of < <= > >= == != in the text, or an empty view at its end.
std::string_view find_comparison(std::string_view text);

/// The names in an expression that has no text in it, without those of functions, and without keys.
std::vector<std::string> words_in(std::string_view text);

/// The names that an expression may take for columns, found before any table is open. A word behind == or !=
/// is left out, since it may be bare text.
std::vector<std::string> names_in(std::string_view text);

}  // namespace bellfit::expression
