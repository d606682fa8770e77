#pragma once

// Parameter sets of joint fits in the form that `fit` prints them, with a row for each sample.

#include "inference/run/matrix.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

struct SampleSets {
  std::span<const std::int64_t> samples;  ///< of each row. A sample's nth row belongs to its fit's nth set.
  Matrix values;                          ///< of `free_parameters_of_rows`
};

/// Those of the general kind that are no guests.
std::vector<int> free_parameters_of_rows(const model::Model& general);

/// For each row: its own log L, the joint one, and the joint one's derivatives by that row's parameters.
/// Throws InputError, which names `table`, if a set lacks a sample, or if its rows differ in a shared
/// parameter.
Matrix score_samples(Session& session, const SampleSets& sets, const EvalOptions& options,
                     const std::string& table);

}  // namespace bellfit::inference
