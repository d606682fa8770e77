#pragma once

// The command line's commands, from files to files. Each field is the option of that name. Outputs appear
// whole or not at all, and one that would overwrite an input is refused.

#include <string>
#include <string_view>
#include <vector>

#include "bellfit/fit_summary.hpp"
#include "bellfit/model_options.hpp"
#include "bellfit/options.hpp"
#include "bellfit/simulation.hpp"
#include "bellfit/tables.hpp"

namespace bellfit {

/// What all commands take.
struct CommandOptions {
  RunOptions run;
  OutputOptions output;
  std::vector<std::string> protected_files;  ///< further files that no output may replace
};

struct EvalCommand {
  EventSelection data;
  ModelOptions model;
  std::string params;            ///< the table of parameter sets
  std::vector<std::string> map;  ///< "NAME=HEADER"
  EvalOptions options;
};

struct ScanCommand {
  EventSelection data;
  ModelOptions model;
  ScanOptions options;
  std::string plot;
  PlotOptions picture{};
};

struct FitCommand {
  EventSelection data;
  ModelOptions model;
  FitOptions options;
  std::string members;
  std::string plot;
  std::string sweights{};
  PlotOptions picture{};
  std::string curves{};
  std::string report{};
};

struct SearchCommand {
  EventSelection data;
  ModelOptions model;
  SearchOptions options;
  std::string plot;
  PlotOptions picture{};
};

struct SimulateCommand {
  SimulationOptions options;
  std::vector<std::string> windows;  ///< "x=LO:HI", in place of `options.window`
  std::string true_from;
  std::string errors_from;  ///< with `errors` and `correlations`, in place of `options.error_pool`
  std::vector<std::string> errors;
  std::vector<std::string> correlations;
  TableDialect dialect;
  std::vector<std::string> exclude{};  ///< "x=LO:HI", in place of `options.excluded`
  std::string
      split_by{};  ///< "COLUMN", "COLUMN=A,B" or "COLUMN=1..N", in place of `options.split_by` and `samples`
  std::vector<std::string> binned{};  ///< "x=60", or "60" for all columns, in place of `options.binned`
};

struct ToysCommand {
  SimulateCommand simulation;
  FitOptions options;
  bool summary = false;
  std::string plot;
  PlotOptions picture{};
};

void run_eval(const EvalCommand& command, const CommandOptions& common);
void run_scan(const ScanCommand& command, const CommandOptions& common);
FitSummary run_fit(const FitCommand& command, const CommandOptions& common);
FitSummary run_search(const SearchCommand& command, const CommandOptions& common);
void run_simulate(const SimulateCommand& command, const CommandOptions& common);
FitSummary run_toys(const ToysCommand& command, const CommandOptions& common);
void run_devices(const CommandOptions& common);
void run_shapes(const CommandOptions& common);

/// Removes the temporary files of outputs that are not finished. Async-signal-safe, for a handler that ends
/// the process.
void remove_unfinished_outputs() noexcept;

/// A message or a note, made safe for a terminal: they may quote text from an input.
std::string printable(std::string_view message);

}  // namespace bellfit
