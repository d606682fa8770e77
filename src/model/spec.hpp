#pragma once

// A model as the options describe it, parsed but not yet matched with any events.

#include <optional>
#include <string>
#include <vector>

#include "bellfit/model_options.hpp"
#include "model/catalogue.hpp"

namespace bellfit::model {

/// A shape, a sum in brackets, or a product of those.
struct Term {
  SharedShape shape{};
  int order = 0;
  std::vector<std::string> columns{};  ///< that a shape is given, if any
  std::string label{};
  bool labelled = false;        ///< by the user
  std::vector<Term> parts{};    ///< of a sum
  std::vector<Term> factors{};  ///< of a product
};

/// The outermost sum.
struct Sum {
  std::vector<Term> terms;
  std::optional<int> count;  ///< which of a range's counts this is
  int first_counted = 0;     ///< the term with which that many begin
};

enum class CovarianceForm { kFull, kDiagonal, kSpherical, kTied };

/// What becomes of a --parameter that no tie uses. One sample of a joint fit need not use them all.
enum class UnusedParameters { kRefused, kFixed, kFree };

struct Spec {
  std::vector<Sum> sums;  ///< one, or one for each count of a range, smallest first
  bool extended = false;
  CovarianceForm covariance = CovarianceForm::kFull;
  ModelSettings settings;
  std::vector<std::string> share{};
  std::string efficiency{};
  UnusedParameters unused = UnusedParameters::kRefused;
  int guest_count = 0;  ///< of the last of `settings.parameter`; see Model::guest_count
  Leniency leniency{};
};

}  // namespace bellfit::model
