#pragma once

// Events and fits in closed form, so that goodness of fit and the plots are tested without the fitter.

#include <random>
#include <string>
#include <vector>

#include "inference/checks/goodness_of_fit.hpp"
#include "model/model.hpp"

namespace bellfit::test {

struct Sample {
  std::vector<std::vector<double>> values;
  std::vector<double> weights = {};
  std::vector<std::vector<double>> errors = {};

  inference::GroupView view() const;
};

/// Normal, with unit widths; each column is the one before times `rho`, plus noise.
Sample normal_sample(std::mt19937_64& random, int events, int columns = 1, double rho = 0);

/// The weighted means, standard deviations and correlations, then the hidden fraction of 1.
std::vector<double> fitted_gaussian(const Sample& sample);

/// "x", "y", "z", ...
std::vector<std::string> column_names(std::size_t columns);

model::Model model_for(const Sample& sample, const ModelOptions& options = {},
                       const std::vector<Interval>& window = {}, Weighting weighting = Weighting::kNone);

}  // namespace bellfit::test
