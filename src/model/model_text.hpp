#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bellfit::model {

struct Term {
  int shape = 0;  ///< the place in the catalogue
  std::string label;
  bool labelled = false;  ///< by the user
};

/// A sum of components.
struct Sum {
  std::vector<Term> terms;
  std::optional<int> count;  ///< which of a range's counts this is
};

/// The sum that --model spells, or one for each count of a range, smallest first. Throws InputError.
std::vector<Sum> parse_model_text(std::string_view text);

}  // namespace bellfit::model
