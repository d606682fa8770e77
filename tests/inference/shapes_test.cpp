// Every shape of the library through the same checks. Its row is in scripts/shape_references.py.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "inference/formula_checks.hpp"

namespace bellfit::test::analysis::shapes {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Case {
  Values set;
  Values log_densities;
  Values masses_below;
};
struct Reference {
  std::string name;
  std::string typed;
  Interval window;
  Values places;
  std::vector<Case> cases;  ///< the first is an ordinary one

  const Values& set() const { return cases.front().set; }
  Events events() const { return events_in({places}, {window}); }
  /// An empty polynomial beside it makes a compiled shape a formula too.
  ModelOptions model(bool as_formula = true) const {
    ModelOptions options = model_of(as_formula ? "own:" + name + "+none:chebyshev(1)" : name, false);
    if (as_formula) options.fix = {"own.fraction=1", "none.c1=0"};
    return options;
  }
};

const std::vector<Reference> kReferences{
#include "inference/shape_references.inc"
};

Near close_to(double expected, double tolerance) { return {expected, tolerance * (1 + std::abs(expected))}; }

TEST_CASE("shapes: each one that is listed has references, with its parameters") {
  const std::vector<ShapeDescription> listed = list_shapes();
  REQUIRE(listed.size() == kReferences.size());
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Reference& shape = kReferences[i];
    CHECK(listed[i].name.substr(0, listed[i].name.find('(')) == shape.name.substr(0, shape.name.find('(')));
    if (shape.name.ends_with(')')) continue;
    CHECK(Likelihood(shape.events(), shape.model(false), run_on(Device::cpu())).free_parameters() ==
          listed[i].parameters);
  }
}

DEVICE_TEST_CASE("shapes: the densities are mpmath's, in far tails and limiting cases too") {
  for (const Reference& shape : kReferences) {
    for (const Case& own : shape.cases) {
      for (const bool as_formula : {false, true}) {
        INFO(fmt::format("{} at {}", shape.name, own.set));
        const Values found = log_densities(device, shape.events(), shape.model(as_formula), own.set);
        for (std::size_t i = 0; i < found.size(); ++i)
          CHECK(found[i] == close_to(own.log_densities[i], 1e-9));
      }
    }
  }
}

DEVICE_TEST_CASE("shapes: each integrates to 1") {
  constexpr int kSteps = 6200;  // which puts the step of a decay between two places
  for (const Reference& shape : kReferences) {
    INFO(shape.name);
    const double step = (shape.window.hi - shape.window.lo) / kSteps;
    Values places(kSteps);
    for (int i = 0; i < kSteps; ++i) places[i] = shape.window.lo + (i + 0.5) * step;
    double sum = 0;
    for (const double value :
         log_densities(device, events_in({places}, {shape.window}), shape.model(), shape.set()))
      sum += std::exp(value) * step;
    CHECK(sum == Near{1, 3e-6});
  }
}

DEVICE_TEST_CASE("shapes: the derivatives are the differences of log L and of its gradient") {
  for (const Reference& shape : kReferences) {
    Likelihood likelihood(shape.events(), shape.model(), run_on(device));
    const std::vector<std::string> names = likelihood.free_parameters();
    const Row here = score(likelihood, shape.set(), {.hessian = true});
    for (std::size_t b = 0; b < names.size(); ++b) {
      const double step = shape.name == "argus" && b == 0 ? 1e-7 : 1e-5;
      const auto moved = [&](double by) {
        Values set = shape.set();
        set[b] += by;
        return score(likelihood, set, {.gradient = true});
      };
      const Row above = moved(step);
      const Row below = moved(-step);
      const auto slope_of = [&](const std::string& name) {
        return close_to((above(name) - below(name)) / (2 * step), 1e-5);
      };
      INFO(shape.name, ": ", names[b]);
      CHECK(here("d_" + names[b]) == slope_of("log_likelihood"));
      for (std::size_t a = 0; a <= b; ++a)
        CHECK(here("d2_" + names[a] + "__" + names[b]) == slope_of("d_" + names[a]));
    }
  }
}

DEVICE_TEST_CASE("shapes: drawn events follow the distribution") {
  for (const Reference& shape : kReferences) {
    for (const Case& own : shape.cases) {
      INFO(fmt::format("{} at {}", shape.name, own.set));
      const Row events = draw(device, shape.events(), shape.model(), own.set, 50'000);
      const std::span<const double> x = events.table.numbers("x");
      for (std::size_t i = 0; i < shape.places.size(); ++i)
        check_share(
            events, [&](std::size_t row) { return x[row] < shape.places[i]; }, own.masses_below[i]);
    }
  }
}

void check_same_scores(const Row& found, const Row& expected, double tolerance) {
  REQUIRE(found.table.names().size() == expected.table.names().size());
  for (std::size_t i = 0; i < found.table.names().size(); ++i)
    CHECK(found(found.table.names()[i]) == close_to(expected(expected.table.names()[i]), tolerance));
}

DEVICE_TEST_CASE("shapes: each is the same when it is typed as a formula") {
  for (const Reference& shape : kReferences) {
    if (shape.typed.empty()) continue;
    INFO(shape.name);
    std::vector<std::string> starts;
    for (std::size_t i = 0; i < shape.set().size(); ++i) starts.push_back(fmt::format("{:c}=1", 'a' + i));
    Likelihood typed(shape.events(),
                     with_shape("typed", {fmt::format("typed({})={}", fmt::join(starts, ","), shape.typed)}),
                     run_on(device));
    Likelihood library(shape.events(), shape.model(false), run_on(device));
    check_same_scores(score(typed, shape.set(), {.hessian = true}),
                      score(library, shape.set(), {.hessian = true}), 1e-7);
  }
}

GPU_TEST_CASE("shapes: the GPU agrees with the CPU") {
  for (const Reference& shape : kReferences) {
    INFO(shape.name);
    Likelihood gpu(shape.events(), shape.model(), run_on(Device::cuda(0)));
    Likelihood cpu(shape.events(), shape.model(), run_on(Device::cpu()));
    check_same_scores(score(gpu, shape.set(), {.hessian = true}), score(cpu, shape.set(), {.hessian = true}),
                      1e-9);
  }
}

}  // namespace
}  // namespace bellfit::test::analysis::shapes
