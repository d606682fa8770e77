#pragma once

#include <string>
#include <vector>

namespace bellfit {

/// A model, with each text in the form of the command-line option of that name.
struct ModelOptions {
  std::string model = "gauss";  ///< "sig:gauss+bkg:exp", "3gauss", "1..4gauss+flat"
  bool extended = false;
  std::string covariance = "full";     ///< or "diag", "spherical", "tied"
  std::vector<std::string> fix;        ///< "NAME=V"
  std::vector<std::string> start;      ///< "NAME=V"
  std::vector<std::string> limit;      ///< "NAME=LO:HI"
  std::vector<std::string> tie;        ///< "NAME=OTHER"
  std::vector<std::string> constrain;  ///< "NAME=MEAN:SD"
};

}  // namespace bellfit
