#include "model/model_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "bellfit/errors.hpp"
#include "model/catalogue.hpp"
#include "text/option_text.hpp"

namespace bellfit::model {
namespace {

/// What stands between two plus signs: `[label:][fewest[..most]]shape`.
struct Piece {
  std::string_view label;
  int shape = 0;
  int fewest = 1;
  int most = 1;
  bool is_range = false;
};

/// Takes a leading count off the text. One that is too large for any model stays too large.
std::optional<int> take_count(std::string_view& text) {
  unsigned count = kMaxComponents + 1;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end == text.data()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return static_cast<int>(std::min<unsigned>(count, kMaxComponents + 1));
}

int find_shape(std::string_view name, std::string_view context) {
  std::vector<std::string> names;
  for (const ShapeInfo& shape : shape_catalogue()) names.push_back(shape.name);
  return static_cast<int>(text::find_name(name, names, "shape", context));
}

Piece parse_piece(std::string_view text, std::string_view context) {
  const auto parts = text::split(text, ':');
  if (parts.size() > 2 || parts.front().empty() || parts.back().empty()) {
    throw InputError(fmt::format("{}: expected a sum of [label:]shape, as in sig:gauss+bkg:exp", context));
  }
  Piece piece;
  if (parts.size() == 2) piece.label = parts.front();
  std::string_view rest = parts.back();
  if (const auto count = take_count(rest)) {
    piece.fewest = piece.most = *count;
    piece.is_range = rest.starts_with("..");
    if (piece.is_range) {
      rest.remove_prefix(2);
      piece.most = take_count(rest).value_or(0);
    }
  }
  if (piece.most < std::max(piece.fewest, 1)) {
    throw InputError(
        fmt::format("{}: a count is 1 or more, as in 3gauss, or a rising range, as in 1..4gauss", context));
  }
  piece.shape = find_shape(text::trim(rest), context);
  return piece;
}

void check_counts(std::span<const Piece> pieces, std::string_view context) {
  if (std::ranges::count_if(pieces, &Piece::is_range) > 1) {
    throw InputError(fmt::format("{}: only one component may have a range of counts", context));
  }
  int fewest = 0;
  int most = 0;
  for (const Piece& piece : pieces) {
    fewest += piece.fewest;
    most += piece.most;
  }
  if (fewest == 0)
    throw InputError(fmt::format("{}: a model needs a component; start the range at 1", context));
  if (most > kMaxComponents) {
    throw InputError(fmt::format("{}: a model has at most {} components", context, kMaxComponents));
  }
}

/// The terms of each piece at its largest count, so that a label means the same in all models of a range.
std::vector<std::vector<Term>> label_terms(std::span<const Piece> pieces, std::string_view context) {
  std::vector<int> uses(shape_catalogue().size());
  for (const Piece& piece : pieces) uses[piece.shape] += piece.most + (piece.is_range ? 1 : 0);
  std::vector<int> numbered(uses.size());
  std::vector<std::string> taken;
  std::vector<std::vector<Term>> terms;
  for (const Piece& piece : pieces) {
    terms.emplace_back();
    const bool labelled = !piece.label.empty();
    for (int copy = 1; copy <= piece.most; ++copy) {
      std::string label = labelled ? std::string(piece.label) : shape_catalogue()[piece.shape].name;
      if (labelled && (piece.most > 1 || piece.is_range)) label += std::to_string(copy);
      if (!labelled && uses[piece.shape] > 1) label += std::to_string(++numbered[piece.shape]);
      if (std::ranges::count(taken, label) > 0) {
        throw InputError(
            fmt::format("{}: two components are called '{}'; give each its own label", context, label));
      }
      taken.push_back(label);
      terms.back().push_back({piece.shape, label, labelled});
    }
  }
  return terms;
}

}  // namespace

std::vector<Sum> parse_model_text(std::string_view text) {
  const std::string context = fmt::format("--model {}", text);
  std::vector<Piece> pieces;
  for (const std::string_view part : text::split(text, '+')) pieces.push_back(parse_piece(part, context));
  check_counts(pieces, context);
  const auto terms = label_terms(pieces, context);

  const auto found = std::ranges::find_if(pieces, &Piece::is_range);
  const Piece range = found == pieces.end() ? Piece{} : *found;
  std::vector<Sum> sums;
  for (int count = range.fewest; count <= range.most; ++count) {
    Sum& sum = sums.emplace_back();
    if (range.is_range) sum.count = count;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const auto first = terms[i].begin();
      sum.terms.insert(sum.terms.end(), first, first + (pieces[i].is_range ? count : pieces[i].most));
    }
  }
  return sums;
}

}  // namespace bellfit::model
