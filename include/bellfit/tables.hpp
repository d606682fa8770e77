#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bellfit {

/// How tables are written down. What is left unset is read off the start of each file.
struct TableDialect {
  std::optional<char> separator;  ///< ' ' stands for runs of spaces
  std::optional<char> decimal;    ///< '.' or ','
  bool header = true;
  bool raw_text = false;  ///< keep the apostrophe that guards a cell against being run as a formula
  std::vector<std::string> missing{};  ///< further spellings of a missing cell
  std::string table{};                 ///< a name, or a number from 1, where a file holds several tables
};

/// Which events to take from a table. Each text has the form of the command-line option of that name.
struct EventSelection {
  std::string path;                       ///< "-" is standard input
  std::vector<std::string> columns;       ///< "x", "x=Header text" or "@3"; may be empty for one column
  std::vector<std::string> windows;       ///< "x=LO:HI"
  std::vector<std::string> where;         ///< "ruwe<1.4"
  std::vector<std::string> group_by;      ///< column names
  std::vector<std::string> bin_by;        ///< "pt=0,5,10"
  std::string counts;                     ///< a column name, or empty
  std::string weights;                    ///< a column name, or empty
  std::vector<std::string> errors;        ///< one column name per observed column, "x=x_err", or none
  std::vector<std::string> correlations;  ///< one column name per pair of observed columns, or none
  TableDialect dialect;
  std::vector<std::string> further_paths{};  ///< read after `path` as one table with it, matched by header
  std::vector<std::string> define{};         ///< "r=hypot(x,y)"
  std::vector<std::string> exclude{};        ///< "x=LO:HI"
  std::vector<std::string> covariates{};     ///< as in Selection; the commands add the model's
  std::string split_by{};                    ///< a column name, or empty
  std::vector<std::string> optional{};       ///< observed columns
  std::vector<std::string> edges{};          ///< "x=lo,hi"
  std::vector<std::string> bin_width{};      ///< "x=0.5", or "0.5" for all columns
  std::vector<std::string> binned{};         ///< "x=60", or "60" for all columns
  std::string variances{};                   ///< a column name, or empty
};

enum class Format { kCsv, kTable, kJson };

struct OutputOptions {
  std::string path;  ///< empty or "-" is standard output; .gz is packed, and .parquet needs `lend_formats`
  std::optional<Format> format;  ///< by default CSV, or a rounded table on a terminal
  bool raw_text = false;         ///< do not guard text cells against being run as formulas
  bool ignore_terminal = false;  ///< write to a terminal as to a file
};

}  // namespace bellfit
