#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/formula.hpp"
#include "bellfit/results.hpp"

namespace bellfit {

struct NamedValue {
  std::string name;
  double value = 0;
};

/// The result of a fit, as a source of values and errors: the row with a group's keys, or its only row.
struct EarlierFit {
  std::shared_ptr<const Results> table;
  std::string label = "fit";  ///< for messages
};

/// A histogram that serves as a shape: its count over its width in each bin, and 0 outside them.
struct Template {
  std::string name;
  std::vector<double> lo, hi, count;
  /// Further columns, with a text for each bin. Each group takes the bins whose texts are its own keys.
  std::vector<std::string> key_names{};
  std::vector<TextColumn> keys{};
};

/// What the options of the same names say of a model's parameters, with numbers as numbers. Except in
/// `parameter` and `tie`, a `*` in a name stands for any text. `NAME[key]` is one sample's copy.
struct ModelSettings {
  struct Value {
    std::string name;
    std::variant<double, EarlierFit> value;
  };
  struct Limit {
    std::string name;
    Interval range;
  };
  struct Normal {
    double mean = 0;
    double deviation = 1;
  };
  struct Constraint {
    std::string name;
    std::variant<Normal, EarlierFit> value;
  };

  std::vector<NamedValue> parameter{};  ///< with their starts
  std::vector<Formula> tie{};
  std::vector<Value> fix{};
  std::vector<Value> start{};
  std::vector<Limit> limit{};
  std::vector<Constraint> constrain{};
};

/// A model, with each text in the form of the command-line option of that name.
struct ModelOptions {
  std::string model = "gauss";  ///< "sig:gauss+bkg:exp", "3gauss", "1..4gauss+flat", "gauss(m)*decay(t)"
  bool extended = false;
  std::string covariance = "full";            ///< or "diag", "spherical", "tied"
  std::vector<std::string> fix;               ///< "NAME=V" or "NAME=@FIT.csv"
  std::vector<std::string> start;             ///< the same
  std::vector<std::string> limit;             ///< "NAME=LO:HI"
  std::vector<std::string> tie;               ///< "NAME=EXPRESSION"
  std::vector<std::string> constrain;         ///< "NAME=MEAN:SD" or "NAME=@FIT.csv"
  std::vector<std::string> parameter{};       ///< "NAME=START"
  ModelSettings settings{};                   ///< apply beside those texts
  std::vector<std::string> shape{};           ///< "NAME(PARAMETER=START,...)=FORMULA"
  std::vector<std::string> share{};           ///< names or patterns of the parameters that all samples share
  std::string efficiency{};                   ///< a component's label, or empty
  std::vector<std::string> template_files{};  ///< "NAME=FILE", as for --template
  std::vector<Template> templates{};
};

/// The names that its ties and shapes use. Those that are columns of a table, and not observed, are its
/// covariates; `Selection::covariates` takes the whole list. Throws InputError.
std::vector<std::string> names_in_formulas(const ModelOptions& model);

}  // namespace bellfit
