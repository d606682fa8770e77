#include "options/model_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "text/option_text.hpp"

namespace bellfit::options {
namespace {

using model::kMaxComponents;
using model::Term;

/// What stands between two plus signs: `[label:][fewest[..most]]shape` or `[label:](sum)`.
struct Piece {
  std::string_view label;
  int shape = 0;
  std::vector<Piece> parts;
  int fewest = 1;
  int most = 1;
  bool is_range = false;

  std::string default_label() const { return parts.empty() ? model::shape_catalogue()[shape].name : "sum"; }
  int components(int Piece::*count) const {
    int sum = parts.empty() ? this->*count : 0;
    for (const Piece& part : parts) sum += part.components(count);
    return sum;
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
  explicit ModelParser(std::string_view text) : rest_(text), context_(fmt::format("--model {}", text)) {}

  std::vector<Piece> parse() {
    std::vector<Piece> pieces = sum(0);
    if (!rest_.empty()) refuse_form();
    const Piece whole{.label = {}, .parts = pieces};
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
        Term& term = terms.back().emplace_back(Term{piece.shape, label, labelled});
        for (const std::vector<Term>& own : label_terms(piece.parts))
          term.parts.insert(term.parts.end(), own.begin(), own.end());
      }
    }
    return terms;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    throw InputError(fmt::format("{}: {}", context_, reason));
  }
  [[noreturn]] void refuse_form() const {
    refuse("expected a sum of [label:]shape, as in sig:gauss+bkg:exp or sig:(core:gauss+tail:gauss)+bkg:exp");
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
      Piece& piece = pieces.emplace_back();
      piece.label = label();
      take('(') ? nested_sum(piece, depth) : shapes(piece);
    } while (take('+'));
    return pieces;
  }

  /// A label may hold brackets itself, as Y(1S) does, but none that it leaves open at its start.
  std::string_view label() {
    rest_ = text::trim(rest_);
    const std::size_t end = rest_.find_first_of(":+");
    if (end == std::string_view::npos || rest_[end] == '+' ||
        (rest_.starts_with('(') && rest_.find(')') > end))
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

  void shapes(Piece& piece) {
    std::string_view text = text::trim(rest_.substr(0, rest_.find_first_of("+)")));
    rest_.remove_prefix(std::min(rest_.find_first_of("+)"), rest_.size()));
    if (text.empty() || text.find_first_of(":(") != std::string_view::npos) refuse_form();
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
    std::vector<std::string> names;
    for (const model::ShapeInfo& shape : model::shape_catalogue()) names.push_back(shape.name);
    piece.shape = static_cast<int>(text::find_name(text::trim(text), names, "shape", context_));
  }

  std::string_view rest_;
  std::string context_;
};

}  // namespace

std::vector<model::Sum> parse_model_text(std::string_view text) {
  ModelParser parser(text);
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
