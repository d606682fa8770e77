#include <doctest/doctest.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "model/model.hpp"
#include "options/parse_options.hpp"
#include "support/checks.hpp"

namespace bellfit::model {
namespace {

using Strings = std::vector<std::string>;
using Field = Strings ModelOptions::*;

ModelOptions options_of(const std::string& model, Field field = &ModelOptions::fix,
                        const Strings& texts = {}) {
  ModelOptions options;
  options.model = model;
  options.*field = texts;
  return options;
}

Observables columns(const Strings& names = {"x"}) {
  Observables observables;
  observables.names = names;
  return observables;
}

Model model_of(const ModelOptions& options, const Observables& observables) {
  return make_model(options::parse_model(options), observables);
}

Strings names_of(const ModelOptions& options, const Observables& observables = columns()) {
  return model_of(options, observables).visible_names();
}

std::vector<int> kinds_of(const ModelOptions& options) {
  const Model model = model_of(options, columns());
  std::vector<int> kinds(model.labels.size());
  for (std::size_t k = 0; k < kinds.size(); ++k) kinds[k] = model.layout->identities[k].kind;
  return kinds;
}

bool is_refused(const ModelOptions& options, const std::string& cause,
                const Observables& observables = columns()) {
  return test::throws_with<InputError>(cause, [&] { model_of(options, observables); });
}

TEST_CASE("parameters are named after the columns and the labels") {
  CHECK(names_of({}, columns({"x", "y"})) == Strings{"mean_x", "mean_y", "sigma_x", "sigma_y", "rho_x_y"});
  CHECK(names_of(options_of("sig:gauss")) == Strings{"sig.mean_x", "sig.sigma_x"});
  ModelOptions peak = options_of("sig:gauss + exp");
  CHECK(names_of(peak) == Strings{"sig.mean_x", "sig.sigma_x", "sig.fraction", "exp.slope_x"});
  peak.extended = true;
  CHECK(names_of(peak) == Strings{"sig.mean_x", "sig.sigma_x", "sig.yield", "exp.slope_x", "exp.yield"});
  CHECK(model_of(options_of("2gauss+flat"), columns()).labels == Strings{"gauss1", "gauss2", "flat"});
  CHECK(model_of(options_of("sig:gauss+gauss"), columns()).labels == Strings{"sig", "gauss1"});
}

TEST_CASE("a range gives a model for each count, which passes over options that it has no parameter for") {
  const auto models = make_models(
      options::parse_model(options_of("1..3gauss", &ModelOptions::fix, {"gauss2.mean_x=4"})), columns());
  REQUIRE(models.size() == 3);
  CHECK(models[0].parameter_names.front() == "gauss1.mean_x");
  CHECK(models[0].free_parameters().size() == 2);
  CHECK(models[1].free_parameters().size() == 4);
  CHECK(models[2].count == 3);
}

TEST_CASE("--covariance leaves as many free parameters as scikit-learn counts") {
  const auto free_count = [](const char* form) {
    ModelOptions options = options_of("3gauss");
    options.covariance = form;
    return model_of(options, columns({"x", "y"})).free_parameters().size();
  };
  CHECK(free_count("full") == 17);
  CHECK(free_count("diag") == 14);
  CHECK(free_count("spherical") == 11);
  CHECK(free_count("tied") == 11);
}

TEST_CASE("a fix and a limit reach all parameters that are tied") {
  ModelOptions options = options_of("2gauss", &ModelOptions::tie,
                                    {"gauss1.sigma_x=gauss2.sigma_x", "gauss2.mean_x=gauss1.mean_x"});
  options.limit = {"gauss1.sigma_x=:3", "gauss2.sigma_x=1:"};
  options.fix = {"gauss2.mean_x=7"};
  const auto layout = model_of(options, columns()).layout;
  CHECK(layout->parameters[0].variable == kNone);
  CHECK(layout->parameters[0].fixed_value == 7);
  const Variable& sigma = layout->variables[layout->parameters[1].variable];
  CHECK(sigma.parameter == 4);
  CHECK(sigma.copies == 2);
  CHECK(layout->limits[layout->parameters[1].variable].lo == 1);
  CHECK(layout->limits[layout->parameters[1].variable].hi == 3);
}

TEST_CASE("a yield is 0 or more unless a limit says otherwise") {
  const auto lowest = [](const Strings& limits) {
    ModelOptions options = options_of("flat", &ModelOptions::limit, limits);
    options.extended = true;
    return model_of(options, columns()).layout->limits[0].lo;
  };
  CHECK(lowest({}) == 0);
  CHECK(lowest({"yield=:100"}) == 0);
  CHECK(lowest({"yield=-5:"}) == -5);
  CHECK(std::isinf(lowest({"yield=:"})));
}

TEST_CASE("the last fraction is the rest of 1") {
  CHECK(model_of({}, columns()).layout->parameters[2].fixed_value == 1);
  CHECK(model_of(options_of("gauss+flat"), columns()).layout->parameters[3].variable == 3);
  const ModelOptions fixed = options_of("gauss+flat", &ModelOptions::fix, {"gauss.fraction=0.25"});
  CHECK(model_of(fixed, columns()).layout->parameters[3].fixed_value == 0.75);
}

TEST_CASE("Gaussians share a kind unless an option tells them apart") {
  CHECK(kinds_of(options_of("3gauss+flat")) == std::vector{0, 0, 0, kNone});
  CHECK(kinds_of(options_of("sig:gauss+2gauss")) == std::vector{kNone, 1, 1});
  CHECK(kinds_of(options_of("3gauss", &ModelOptions::start, {"gauss2.mean_x=1"})) ==
        std::vector{0, kNone, 0});
  CHECK(kinds_of(options_of("2gauss", &ModelOptions::fix, {"gauss1.sigma_x=1", "gauss2.sigma_x=1"})) ==
        std::vector{0, 0});
  CHECK(kinds_of(options_of("3gauss", &ModelOptions::tie, {"gauss3.mean_x=gauss2.mean_x"})) ==
        std::vector{kNone, 1, 1});
  ModelOptions tied = options_of("3gauss");
  tied.covariance = "tied";
  CHECK(kinds_of(tied) == std::vector{0, 0, 0});
}

TEST_CASE("a bad model is refused with its cause") {
  CHECK(is_refused(options_of("gaus"), "'gauss'"));
  CHECK(is_refused(options_of("gauss+"), "[label:]shape"));
  CHECK(is_refused(options_of("16gauss+flat"), "at most 16"));
  CHECK(is_refused(options_of("99999999999999gauss"), "at most 16"));
  CHECK(is_refused(options_of("3..1gauss"), "rising"));
  CHECK(is_refused(options_of("a:gauss+a:exp"), "called 'a'"));
  CHECK(is_refused(options_of("crystalball"), "--window"));
  CHECK(is_refused(options_of("crystalball"), "at most 1", columns({"x", "y"})));
  Observables box = columns({"x", "y", "z"});
  box.window.assign(3, {0, 1});
  CHECK(is_refused({}, "--covariance diag", box));
}

TEST_CASE("a bad option is refused with its cause") {
  const auto refused = [](Field field, const Strings& texts, const char* cause) {
    return is_refused(options_of("3gauss", field, texts), cause);
  };
  CHECK(refused(&ModelOptions::tie, {"gauss1.mean_x=gauss2.mean_x", "gauss2.mean_x=gauss1.mean_x"}, "cycle"));
  CHECK(refused(&ModelOptions::fix, {"gauss1.sigma_x=0"}, "above 0"));
  CHECK(refused(&ModelOptions::fix, {"gauss1.mean=0"}, "'gauss1.mean_x'"));
  CHECK(refused(&ModelOptions::fix, {"gauss3.fraction=0.1"}, "rest of 1"));
  CHECK(refused(&ModelOptions::fix, {"gauss1.fraction=0.7", "gauss2.fraction=0.4"}, "add up to 1.1"));
  CHECK(refused(&ModelOptions::fix, {"gauss1.mean_x=1", "gauss1.mean_x=2"}, "already"));
  CHECK(refused(&ModelOptions::start, {"gauss1.fraction=-0.1"}, "outside"));
  CHECK(refused(&ModelOptions::limit, {"gauss1.sigma_x=:-1"}, "no room"));
  CHECK(refused(&ModelOptions::constrain, {"gauss1.mean_x=1:0"}, "SD"));
}

}  // namespace
}  // namespace bellfit::model
