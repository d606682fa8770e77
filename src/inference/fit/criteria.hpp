#pragma once

#include "model/model.hpp"

namespace bellfit::inference {

/// Akaike's criterion with a penalty of 2, and Bayes's with the logarithm of the number of events.
inline double criterion(double log_likelihood, double free_parameters, double penalty) {
  return free_parameters * penalty - 2 * log_likelihood;
}

inline double free_count(const model::Model& model) {
  return static_cast<double>(model.free_parameters().size());
}

}  // namespace bellfit::inference
