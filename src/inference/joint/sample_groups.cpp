#include "inference/joint/sample_groups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"

namespace bellfit::inference {
namespace {

bool is_in_same_fit(const Events& events, std::size_t a, std::size_t b) {
  return std::all_of(events.keys.begin(), events.keys.end() - 1,
                     [&](const TextColumn& key) { return key[a] == key[b]; });
}

void add_empty_partners(Events& events, SampleGroups& samples) {
  const SampleGroups before = std::exchange(samples, {samples.keys});
  const std::vector<std::int64_t> starts = std::exchange(events.group_starts, {0});
  const std::vector<TextColumn> keys =
      std::exchange(events.keys, std::vector<TextColumn>(events.keys.size()));
  const auto add = [&](std::int64_t like, int key) {
    for (std::size_t column = 0; column + 1 < keys.size(); ++column)
      events.keys[column].push_back(keys[column][like]);
    events.keys.back().push_back(samples.keys[key]);
    events.group_starts.push_back(starts[like + 1]);
    samples.key_of_sample.push_back(key);
  };
  for (std::int64_t fit = 0; fit < before.fit_count(); ++fit) {
    const std::int64_t first = before.first_samples[fit];
    add(first, before.key_of_sample[first]);
    add(before.first_samples[fit + 1] - 1, 1 - before.key_of_sample[first]);
    samples.first_samples.push_back(std::ssize(samples.key_of_sample));
  }
}

}  // namespace

double SampleGroups::samples_per_fit() const {
  return static_cast<double>(first_samples.back()) /
         static_cast<double>(std::max<std::int64_t>(fit_count(), 1));
}

SampleGroups find_samples(Events& events, bool has_efficiency) {
  if (events.keys.empty()) throw InputError("has_samples needs a key, whose texts name the samples");
  SampleGroups samples{{events.key_names.back(), events.keys.size() > 1}};
  std::vector<std::int64_t> last_fit_of_key;
  const std::size_t count = events.keys.back().size();
  for (std::size_t sample = 0; sample < count; ++sample) {
    const int key = samples.key_of_sample.emplace_back(samples.keys.add(events.keys.back()[sample]));
    last_fit_of_key.resize(samples.keys.size(), -1);
    if (std::exchange(last_fit_of_key[key], samples.fit_count()) == samples.fit_count())
      throw InputError(fmt::format("a group has two samples with the key '{}'; put their events together",
                                   samples.keys[key]));
    if (sample + 1 == count || !is_in_same_fit(events, sample, sample + 1))
      samples.first_samples.push_back(static_cast<std::int64_t>(sample) + 1);
  }
  if (!has_efficiency) return samples;
  samples.keys.complete_outcomes();
  add_empty_partners(events, samples);
  return samples;
}

}  // namespace bellfit::inference
