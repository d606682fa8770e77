#pragma once

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {

/// One joint fit of samples in the column a, with the keys s = 0, 1, ...
inline Events samples_of(const std::vector<Values>& samples, std::vector<Interval> window = {}) {
  Values all;
  std::vector<std::int64_t> starts{0};
  TextColumn keys;
  for (const Values& sample : samples) {
    keys.push_back(std::to_string(starts.size() - 1));
    all.insert(all.end(), sample.begin(), sample.end());
    starts.push_back(std::ssize(all));
  }
  Events events = events_of({all}, std::move(window));
  events.group_starts = starts;
  events.key_names = {"s"};
  events.keys = {keys};
  events.has_samples = true;
  return events;
}

inline ModelOptions sharing(ModelOptions model, std::vector<std::string> names) {
  model.share = std::move(names);
  return model;
}

/// A peak at 0 on a flat background from -5 to 5.
inline Values peak_on_flat(Dice& dice, int signal, int background, double mean = 0, double sigma = 0.5) {
  return joined({dice.normals(signal, mean, sigma, {-5, 5}), dice.uniforms(background, -5, 5)});
}

}  // namespace bellfit::test::analysis
