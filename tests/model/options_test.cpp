#include <fmt/format.h>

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

TEST_CASE("sums nest, and labels may still hold brackets") {
  ModelOptions nested = options_of("sig:( core:gauss + (2flat) )+exp", &ModelOptions::parameter, {"k=1"});
  nested.tie = {"sig.core.mean_x=2*k"};
  CHECK(names_of(nested) == Strings{"sig.core.mean_x", "sig.core.sigma_x", "sig.core.fraction",
                                    "sig.sum.flat1.fraction", "sig.fraction", "exp.slope_x", "k"});
  CHECK(model_of(options_of("Y(1S):gauss+(b):exp+(gauss+flat)"), columns()).labels ==
        Strings{"Y(1S)", "(b)", "sum"});
  CHECK(is_refused(options_of("sig:(gauss+flat"), "[label:]shape"));
  CHECK(is_refused(options_of("sig:(gauss)+flat"), "two or more"));
  CHECK(is_refused(options_of("sig:(1..2gauss+flat)"), "in brackets"));
  CHECK(is_refused(options_of(std::string(100'000, '(')), "at most 16"));
}

TEST_CASE("a pattern takes what is free, and an outer amplitude only if it says so") {
  const auto free_with = [](const Strings& fixes, const Strings& ties = {}) {
    ModelOptions options = options_of("sig:(u:gauss+v:gauss)+bkg:exp", &ModelOptions::fix, fixes);
    options.extended = true;
    options.tie = ties;
    const Model model = model_of(options, columns());
    return model.names_of(model.free_parameters());
  };
  CHECK(free_with({"sig.*=0.5"}) == Strings{"sig.yield", "bkg.slope_x", "bkg.yield"});
  CHECK(free_with({"*=0.5", "sig.u.mean_x=7", "b*yield=3"}) == Strings{"sig.yield"});
  CHECK(free_with({"sig.*=0.5"}, {"sig.v.mean_x=sig.u.mean_x", "sig.v.sigma_x=sig.yield/9"}).size() == 3);
}

TEST_CASE("text that is exactly a parameter's name means that parameter") {
  ModelOptions options =
      options_of("p:gauss+q:gauss", &ModelOptions::tie, {"q.sigma_x*y=1 [nm]=p.sigma_x*y=1 [nm]"});
  options.fix = {"p.mean_x*y=1 [nm]=2"};
  const Model model = model_of(options, columns({"x*y=1 [nm]"}));
  CHECK(model.layout->formula_count == 0);
  CHECK(model.free_parameters() == std::vector{1, 2, 3});
}

TEST_CASE("a tie by formula tells Gaussians apart, and a chain of ties stays small") {
  CHECK(kinds_of(options_of("3gauss", &ModelOptions::tie, {"gauss2.mean_x=gauss1.mean_x+1"})) ==
        std::vector{kNone, kNone, kNone});
  ModelOptions chain = options_of("gauss", &ModelOptions::tie, {"mean_x=k100"});
  chain.parameter = {"k0=0.5"};
  for (int link = 1; link <= 100; ++link) {
    const std::string before = "k" + std::to_string(link - 1);
    chain.parameter.push_back("k" + std::to_string(link) + "=0");
    chain.tie.push_back(fmt::format("k{0}={1}*{1}-{1}/3", link, before));
  }
  CHECK(model_of(chain, columns()).layout->program.stage_ends[Program::kDerivatives] < 3000);
}

TEST_CASE("a bad formula or pattern is refused with its cause") {
  const auto refused = [](const Strings& ties, const char* cause, Field field = &ModelOptions::fix,
                          const Strings& texts = {}) {
    ModelOptions options = options_of("gauss", field, texts);
    options.tie = ties;
    Observables observables = columns();
    observables.table_columns = {"x", "pt", "w"};
    return is_refused(options, cause, observables);
  };
  CHECK(refused({"mean_x=2*sigma_x", "sigma_x=mean_x/2"}, "cycle, mean_x from sigma_x from mean_x"));
  CHECK(refused({"mean_x=2*sigma_x", "mean_x=3*sigma_x"}, "already tied"));
  CHECK(refused({"mean_x=2*sigm_x"}, "Did you mean 'sigma_x'?\n  2*sigm_x\n    ^"));
  CHECK(refused({"mean_x=2*pt"}, "the column 'pt' is not among the events' covariates"));
  CHECK(refused({"mean_x=2*w"}, "both a parameter and a column", &ModelOptions::parameter, {"w=1"}));
  CHECK(refused({"sigma_x=1-2"}, "always -1"));
  CHECK(refused({"mean_x=2*sigma_x"}, "--tie makes it", &ModelOptions::fix, {"mean_x=1"}));
  CHECK(refused({"mean_x=2*sigma_x"}, "given by --tie", &ModelOptions::start, {"m*=1"}));
  CHECK(refused({}, "no parameter matches", &ModelOptions::limit, {"*.sigma_x=1:2"}));
  CHECK(refused({}, "no --tie uses it", &ModelOptions::parameter, {"k=1"}));
  CHECK(refused({}, "taken", &ModelOptions::parameter, {"mean_x=1"}));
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
