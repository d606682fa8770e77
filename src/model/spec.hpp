#pragma once

// A model as the options describe it, parsed but not yet matched with any events.

#include <optional>
#include <string>
#include <vector>

#include "bellfit/model_options.hpp"

namespace bellfit::model {

/// A shape, or a sum in brackets.
struct Term {
  int shape = 0;  ///< the place in the catalogue
  std::string label;
  bool labelled = false;      ///< by the user
  std::vector<Term> parts{};  ///< of a sum
};

/// The outermost sum.
struct Sum {
  std::vector<Term> terms;
  std::optional<int> count;  ///< which of a range's counts this is
  int first_counted = 0;     ///< the term with which that many begin
};

enum class CovarianceForm { kFull, kDiagonal, kSpherical, kTied };

struct Spec {
  std::vector<Sum> sums;  ///< one, or one for each count of a range, smallest first
  bool extended = false;
  CovarianceForm covariance = CovarianceForm::kFull;
  ModelSettings settings;
};

}  // namespace bellfit::model
