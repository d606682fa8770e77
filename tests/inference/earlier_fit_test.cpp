// Values and errors from an earlier fit, group by group.

#include "inference/analysis.hpp"

namespace bellfit::test::analysis {
namespace {

Events keyed(const Values& x, std::vector<std::int64_t> starts, std::initializer_list<const char*> keys) {
  Events events = events_of({x});
  events.group_starts = std::move(starts);
  events.key_names = {"run"};
  events.keys.emplace_back();
  for (const char* key : keys) events.keys[0].push_back(key);
  return events;
}

/// Run u has the mean 3 and the variance 3.5, run v 12 and 4, and run w too few events.
EarlierFit control(Device device) {
  return {std::make_shared<Results>(
      fit(device, keyed({1, 2, 3, 6, 10, 14, 5}, {0, 4, 6, 7}, {"u", "v", "w"}), {}).table)};
}

DEVICE_TEST_CASE(
    "earlier fit: each group takes the row with its key, and a failed row fails only its group") {
  const Events events = keyed({0, 2, 7, 9, 1, 1}, {0, 2, 4, 6}, {"v", "w", "u"});
  const Row fixed = fit(device, events, model_of("gauss", false, {.fix = {{"sigma*", control(device)}}}),
                        deriving({"twice=2*sigma_a"}));
  CHECK(fixed("sigma_a", 0) == relative(2, 1e-12));
  CHECK(fixed("twice", 2) == relative(2 * std::sqrt(3.5), 1e-12));
  CHECK(fixed("mean_a_err", 0) == relative(std::sqrt(2.0), 1e-6));
  CHECK(fixed("log_likelihood", 0) == Near{2 * std::log(normal(1, 0, 2)), 1e-9});
  CHECK(fixed.status(1) == "singular");

  // Each mean is the weighted mean of two measurements.
  const Row constrained =
      fit(device, events,
          model_of("gauss", false, {.fix = {{"sigma_a", 1.0}}, .constrain = {{"mean_a", control(device)}}}));
  CHECK(constrained("mean_a", 0) == relative((2 * 1 + 12 * 0.5) / 2.5, 1e-6));
  CHECK(constrained("mean_a_err", 2) == relative(1 / std::sqrt(2 + 4 / 3.5), 1e-6));
  CHECK(constrained.status(1) == "singular");

  CHECK(fit(device, events,
            model_of("gauss", false, {.start = {{"*", control(device)}}, .limit = {{"sigma_a", {0.5, 9}}}}))(
            "mean_a", 1) == relative(8, 1e-5));
}

TEST_CASE("earlier fit: a table that does not say which row is meant is refused") {
  const auto refused = [](const Events& events, const char* shapes, const char* part) {
    return throws_with<InputError>(part, [&] {
      Likelihood(events, model_of(shapes, false, {.fix = {{"*mean_a", control(Device::cpu())}}}));
    });
  };
  CHECK(refused(keyed({1, 2}, {0, 2}, {"x"}), "gauss", "no row with run = x"));
  CHECK(refused(events_of({{1, 2}}), "gauss", "3 rows, but no key column"));
  CHECK(refused(keyed({1, 2}, {0, 2}, {"u"}), "sig:gauss", "no column 'sig.mean_a'"));
}

}  // namespace
}  // namespace bellfit::test::analysis
