#pragma once

// Events from columns in memory, chosen and grouped as the command line does it for a file.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "bellfit/events.hpp"
#include "bellfit/formula.hpp"
#include "bellfit/options.hpp"

namespace bellfit {

/// Which events to take from a table. Each field is the command-line option of that name.
struct Selection {
  struct Observed {
    std::string name;      ///< as parameters use it
    std::string column{};  ///< if it is not `name`
  };
  struct Range {
    std::string column;
    Interval range;
  };
  struct Bins {
    std::string column;
    std::vector<double> edges;
  };

  struct Edges {
    std::string name;  ///< of an observed column, which the table need not have
    std::string lo, hi;
  };
  struct BinSize {
    std::string column;  ///< an observed one, or empty for all that no other entry names
    double size = 0;
  };

  std::vector<Observed> columns{};  ///< may be empty for a table of one column, or with `edges`
  std::vector<Formula> define{};
  std::vector<std::string> where{};
  std::vector<Range> windows{};
  std::vector<Range> exclude{};
  std::vector<std::string> group_by{};
  std::vector<Bins> bin_by{};
  std::string counts{};
  std::string weights{};
  std::vector<std::string> errors{};  ///< one for each observed column, or "x=x_err" for some
  std::vector<std::string> correlations{};
  /// Those that are exactly the name of a column that is not observed become covariates; see
  /// `names_in_formulas`.
  std::vector<std::string> covariates{};
  std::string split_by{};
  std::vector<std::string> optional{};  ///< among the observed columns
  std::vector<Edges> edges{};
  std::vector<BinSize> bin_width{};
  std::vector<BinSize> binned{};  ///< numbers of bins
  std::string variances{};
};

/// Row r holds `texts[index[r]]`, or is missing if its index is negative.
struct TextCells {
  std::span<const std::int64_t> index;
  TextColumn texts;
};

/// A column in host memory that its owner keeps. NaN is a missing cell, and whole numbers are compared and
/// grouped exactly.
using ColumnCells = std::variant<std::span<const double>, std::span<const std::int64_t>, TextCells>;

struct TableColumn {
  TableColumn(std::string own_name, ColumnCells cells)
      : name(std::move(own_name)), fetch([kept = std::move(cells)] { return kept; }) {}
  /// `own_fetch` is called only if the column is used: once, on the thread that selects.
  TableColumn(std::string own_name, std::function<ColumnCells()> own_fetch)
      : name(std::move(own_name)), fetch(std::move(own_fetch)) {}

  std::string name;
  std::function<ColumnCells()> fetch;
};

/// Where the rows of a table have gone.
struct RowMap {
  std::vector<std::int64_t> event_of_row;  ///< the position in Events, or -1 for a row that was left out
  std::vector<std::int64_t>
      row_of_group;  ///< the first with the group's key; empty without `group_by` or `split_by`
};

/// Groups come in order of first appearance and keep their rows in order. The observer is told how many rows
/// are left out, and why. Throws InputError.
Events select_events(std::span<const TableColumn> table, const Selection& selection,
                     const RunOptions& run = {}, RowMap* rows = nullptr);

}  // namespace bellfit
