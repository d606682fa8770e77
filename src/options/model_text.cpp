#include "options/model_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "bellfit/errors.hpp"
#include "model/convolution.hpp"
#include "text/option_text.hpp"

namespace bellfit::options {
namespace {

using model::kMaxComponents;
using model::Term;

constexpr std::string_view kConvolve = "conv";
constexpr std::string_view kShift = "shift";

/// What stands between two plus signs: `[label:][fewest[..most]]shape[(arguments)]` or `[label:](sum)`, or a
/// product of those, whose first factor may have the count.
struct Piece {
  std::string_view label{};
  model::SharedShape shape{};
  int order = 0;
  std::vector<std::string> columns{};
  std::vector<Piece> parts{};
  std::vector<Piece> factors{};
  int fewest = 1;
  int most = 1;
  bool is_range = false;

  std::string default_label() const {
    return shape ? shape->name : factors.empty() ? "sum" : factors.front().default_label();
  }
  int components(int Piece::*count) const {
    int each = parts.empty() ? 1 : 0;
    for (const Piece& part : parts) each += part.components(count);
    for (const Piece& factor : factors) each = std::min(each * factor.components(count), kMaxComponents + 1);
    return this->*count * each;
  }
};

/// Takes a leading count off the text. One that is too large for any model stays too large.
std::optional<int> take_count(std::string_view& text) {
  unsigned count = kMaxComponents + 1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end == text.data()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return static_cast<int>(std::min<unsigned>(count, kMaxComponents + 1));
}

class ModelParser {
 public:
  ModelParser(std::string_view text, std::span<const model::SharedShape> users)
      : rest_(text), context_(fmt::format("--model {}", text)), shapes_(users.begin(), users.end()) {
    shapes_.insert(shapes_.begin(), model::shape_catalogue().begin(), model::shape_catalogue().end());
    for (const model::SharedShape& shape : shapes_) names_.push_back(shape->name);
    // A user's shape may have one of these names, and then comes first.
    for (const std::string_view word : {kConvolve, kShift}) {
      if (std::ranges::count(names_, word) == 0) names_.emplace_back(word);
    }
  }

  std::vector<Piece> parse() {
    std::vector<Piece> pieces = sum(0);
    if (!rest_.empty()) refuse_form();
    const Piece whole{.parts = pieces};
    if (std::ranges::count_if(pieces, &Piece::is_range) > 1)
      refuse("only one component may have a range of counts");
    if (whole.components(&Piece::fewest) == 0) refuse("a model needs a component; start the range at 1");
    if (whole.components(&Piece::most) > kMaxComponents) refuse_size();
    return pieces;
  }

  /// The terms of each piece at its largest count, so that a label means the same in all models of a range.
  std::vector<std::vector<Term>> label_terms(std::span<const Piece> pieces) const {
    std::map<std::string, int> uses;
    for (const Piece& piece : pieces) uses[piece.default_label()] += piece.most + (piece.is_range ? 1 : 0);
    std::map<std::string, int> numbered;
    std::vector<std::string> taken;
    std::vector<std::vector<Term>> terms;
    for (const Piece& piece : pieces) {
      terms.emplace_back();
      const bool labelled = !piece.label.empty();
      for (int copy = 1; copy <= piece.most; ++copy) {
        std::string label = labelled ? std::string(piece.label) : piece.default_label();
        if (labelled && (piece.most > 1 || piece.is_range)) label += std::to_string(copy);
        if (!labelled && uses[label] > 1) label += std::to_string(++numbered[piece.default_label()]);
        if (std::ranges::count(taken, label) > 0)
          refuse(fmt::format("two components are called '{}'; give each its own label", label));
        taken.push_back(label);
        terms.back().push_back(term_of(piece, label));
      }
    }
    return terms;
  }

 private:
  Term term_of(const Piece& piece, const std::string& label) const {
    Term term{piece.shape, piece.order, piece.columns, label, !piece.label.empty()};
    for (const std::vector<Term>& own : label_terms(piece.parts))
      term.parts.insert(term.parts.end(), own.begin(), own.end());
    for (const Piece& factor : piece.factors)
      term.factors.push_back(term_of(factor, std::string(factor.label)));
    return term;
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("{}: {}", context_, reason));
  }
  [[noreturn]] void refuse_form() const {
    refuse(
        "expected a sum of [label:]shape, as in sig:gauss+bkg:exp, sig:(core:gauss+tail:gauss)+bkg:exp or "
        "sig:gauss(m)*decay(t)+bkg:chebyshev(2,m)*exp(t)");
  }
  [[noreturn]] void refuse_size() const {
    refuse(fmt::format("a model has at most {} components", kMaxComponents));
  }

  bool take(char sign) {
    rest_ = text::trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_ = text::trim(rest_.substr(1));
    return true;
  }

  std::vector<Piece> sum(int depth) {
    if (depth > kMaxComponents) refuse_size();
    std::vector<Piece> pieces;
    do {
      pieces.push_back(product(depth));
    } while (take('+'));
    return pieces;
  }

  Piece product(int depth) {
    Piece whole{.label = label()};
    do {
      Piece& factor = whole.factors.emplace_back(Piece{.label = label()});
      take('(') ? nested_sum(factor, depth) : shapes(factor, depth);
      if (whole.factors.size() > 1 && (factor.most != 1 || factor.is_range))
        refuse("a count goes before the whole product, as in 2gauss(x)*exp(y)");
    } while (take('*'));
    Piece& first = whole.factors.front();
    if (whole.factors.size() == 1) {
      if (!first.label.empty()) refuse_form();
      first.label = whole.label;
      return first;
    }
    std::swap(whole.fewest, first.fewest);
    std::swap(whole.most, first.most);
    std::swap(whole.is_range, first.is_range);
    return whole;
  }

  /// Whether the text before a colon is a factor and the label of the next or of its part, and not a label
  /// such as K*0.
  bool begins_with_factor(std::string_view text) const {
    text.remove_prefix(std::min(text.find_first_not_of("0123456789."), text.size()));
    if (text.find('*') == std::string_view::npos &&
        std::ranges::count(text, '(') <= std::ranges::count(text, ')'))
      return false;
    return text.starts_with('(') ||
           text::try_find_name(text::trim(text.substr(0, text.find_first_of("(*)"))), names_);
  }

  /// A label may hold brackets itself, as Y(1S) does, but none that it leaves open at its start.
  std::string_view label() {
    rest_ = text::trim(rest_);
    const std::size_t end = rest_.find_first_of(":+");
    if (end == std::string_view::npos || rest_[end] == '+' ||
        (rest_.starts_with('(') && rest_.find(')') > end) || begins_with_factor(rest_.substr(0, end)))
      return {};
    const std::string_view label = text::trim(rest_.substr(0, end));
    if (label.empty()) refuse_form();
    rest_.remove_prefix(end + 1);
    return label;
  }

  void nested_sum(Piece& piece, int depth) {
    piece.parts = sum(depth + 1);
    if (!take(')')) refuse_form();
    if (std::ranges::any_of(piece.parts, &Piece::is_range))
      refuse("a range of counts cannot stand in brackets");
    if (piece.parts.size() == 1 && piece.parts[0].most == 1)
      refuse("brackets hold a sum of two or more components; leave these out");
  }

  void shapes(Piece& piece, int depth) {
    std::string_view text = text::trim(rest_.substr(0, rest_.find_first_of("+*(),")));
    rest_.remove_prefix(std::min(rest_.find_first_of("+*(),"), rest_.size()));
    if (text.empty() || text.find(':') != std::string_view::npos) refuse_form();
    if (const auto count = take_count(text)) {
      piece.fewest = piece.most = *count;
      piece.is_range = text.starts_with("..");
      if (piece.is_range) {
        text.remove_prefix(2);
        piece.most = take_count(text).value_or(0);
      }
    }
    if (piece.most < std::max(piece.fewest, 1))
      refuse("a count is 1 or more, as in 3gauss, or a rising range, as in 1..4gauss");
    if (text.empty()) refuse_form();
    const std::size_t found = find_shape(text::trim(text));
    if (found >= shapes_.size()) return combination(names_[found], piece, depth);
    piece.shape = shapes_[found];
    if (take('(')) piece.columns = arguments();
    if (piece.shape->most_order > 0) take_order(piece);
  }

  std::size_t find_shape(std::string_view name) const {
    try {
      return text::find_name(name, names_, "shape", context_);
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      throw InputError(fmt::format("{}{} --shape and --template add your own", message,
                                   message.ends_with('?') ? "" : "."));
    }
  }

  /// What follows the word `conv` or `shift`.
  void combination(const std::string& word, Piece& piece, int depth) {
    if (depth > kMaxComponents) refuse_size();
    const bool is_shift = word == kShift;
    std::vector<Piece> operands;
    for (char sign = '('; take(sign); sign = ',') operands.push_back(operand(depth + 1));
    if (operands.size() != (is_shift ? 1 : 2) || !take(')')) refuse_operands();
    std::vector<model::ShapePart> parts;
    for (const std::vector<Term>& own : label_terms(operands)) {
      const Term& term = own.front();
      std::ranges::move(
          model::parts_of(term.shape, term.order, is_shift && !term.labelled ? "" : term.label + "."),
          std::back_inserter(parts));
      if (!piece.columns.empty() && !term.columns.empty() && piece.columns != term.columns)
        refuse("the parts of conv must be in one and the same column");
      if (!term.columns.empty()) piece.columns = term.columns;
    }
    for (model::ShapePart& part : parts) part.is_moved |= is_shift;
    if (is_shift) parts.push_back({});
    // Components of one shape are put in order after a fit.
    const auto same =
        std::ranges::find(combinations_, parts, [](const model::SharedShape& shape) { return shape->parts; });
    piece.shape = same != combinations_.end()
                      ? *same
                      : combinations_.emplace_back(model::convolve(
                            is_shift ? operands.front().default_label() : word, parts, context_));
  }

  Piece operand(int depth) {
    Piece piece;
    if (const std::size_t end = rest_.find_first_of(":(),+");
        end != std::string_view::npos && rest_[end] == ':') {
      piece.label = text::trim(rest_.substr(0, end));
      rest_ = text::trim(rest_.substr(end + 1));
    }
    if (rest_.starts_with('(')) refuse_operands();
    shapes(piece, depth);
    if (piece.most != 1 || piece.is_range) refuse_operands();
    return piece;
  }
  [[noreturn]] void refuse_operands() const {
    refuse(
        "conv takes two shapes and shift one, as in conv(z:breitwigner,res:gauss) or conv(decay,shift(irf)). "
        "A sum goes outside, as in (core:conv(z,gauss)+tail:conv(z,gauss))");
  }

  /// Up to the closing bracket. A column's name may hold brackets itself, as x (nm) does.
  std::vector<std::string> arguments() {
    std::size_t end = 0;
    for (int depth = 1; depth > 0; ++end) {
      if (end == rest_.size()) refuse_form();
      depth += rest_[end] == '(' ? 1 : rest_[end] == ')' ? -1 : 0;
    }
    const std::vector<std::string_view> pieces = text::split(rest_.substr(0, end - 1), ',');
    rest_ = text::trim(rest_.substr(end));
    return {pieces.begin(), pieces.end()};
  }

  void take_order(Piece& piece) const {
    const double order = piece.columns.empty() ? 0 : text::to_number(piece.columns.front()).value_or(0);
    if (order < 1 || order > piece.shape->most_order || order != std::floor(order))
      refuse(fmt::format("{0} needs an order from 1 to {1}, as in {0}(2) or {0}(2,x)", piece.shape->name,
                         piece.shape->most_order));
    piece.order = static_cast<int>(order);
    piece.columns.erase(piece.columns.begin());
  }

  std::string_view rest_;
  std::string context_;
  std::vector<model::SharedShape> shapes_;
  std::vector<std::string> names_;  ///< of those, and then the words that combine them
  std::vector<model::SharedShape> combinations_;
};

}  // namespace

std::vector<model::Sum> parse_model_text(std::string_view text, std::span<const model::SharedShape> users) {
  ModelParser parser(text, users);
  const std::vector<Piece> pieces = parser.parse();
  const auto terms = parser.label_terms(pieces);
  const auto found = std::ranges::find_if(pieces, &Piece::is_range);
  const Piece range = found == pieces.end() ? Piece{} : *found;
  std::vector<model::Sum> sums;
  for (int count = range.fewest; count <= range.most; ++count) {
    model::Sum& sum = sums.emplace_back();
    if (range.is_range) sum.count = count;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const auto first = terms[i].begin();
      if (pieces[i].is_range) sum.first_counted = static_cast<int>(sum.terms.size());
      sum.terms.insert(sum.terms.end(), first, first + (pieces[i].is_range ? count : pieces[i].most));
    }
  }
  return sums;
}

}  // namespace bellfit::options
