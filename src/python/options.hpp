#pragma once

// The library's options, from the tuples that the package hands over.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <numeric>

#include "bellfit/bellfit.hpp"
#include "python/formats.hpp"
#include "python/selected.hpp"

namespace bellfit::python {

using Texts = std::vector<std::string>;
using Pair = std::pair<double, double>;
template <class Value>
using Named = std::vector<std::pair<std::string, Value>>;

/// Each entry is made of a name and `convert(value)`.
template <class Entry, class Value, class Convert = std::identity>
std::vector<Entry> entries_of(const Named<Value>& named, const Convert& convert = {}) {
  std::vector<Entry> entries;
  entries.reserve(named.size());
  for (const auto& [name, value] : named) entries.push_back({name, convert(value)});
  return entries;
}

inline Interval interval_of(const Pair& ends) { return {ends.first, ends.second}; }

inline std::vector<Interval> window_of(const std::vector<Pair>& bounds) {
  std::vector<Interval> window(bounds.size());
  std::ranges::transform(bounds, window.begin(), interval_of);
  return window;
}

using Grid = std::vector<std::tuple<std::string, double, double, std::int64_t>>;

inline std::vector<GridAxis> axes_of(const Grid& grid) {
  std::vector<GridAxis> axes;
  for (const auto& [name, lo, hi, count] : grid) axes.push_back({name, lo, hi, count});
  return axes;
}

/// The package knows any table that the library holds as an earlier fit.
inline void make_earlier_fit(EarlierFit* place, const Named<std::variant<Array, Texts>>& columns,
                             std::int64_t rows) {
  std::vector<std::int64_t> in_order(rows);
  std::iota(in_order.begin(), in_order.end(), 0);
  Texts names;
  std::deque<TextColumn> texts;
  std::vector<ColumnView> views;
  for (const auto& [name, cells] : columns) {
    names.push_back(name);
    if (std::visit([](const auto& own) { return own.size(); }, cells) != in_order.size())
      throw InputError("the columns of an earlier fit must be equally long");
    const Array* numbers = std::get_if<Array>(&cells);
    views.push_back(numbers != nullptr
                        ? ColumnView{{numbers->data(), numbers->size()}}
                        : ColumnView{{}, &texts.emplace_back(text_column(std::get<Texts>(cells))), in_order});
  }
  const auto table = std::make_shared<Results>();
  table->start(names);
  table->write(rows, views);
  new (place) EarlierFit{table};
}

/// A text is the "@FIT.csv" of the command line.
using Value = std::variant<double, EarlierFit, std::string>;
using Constraint = std::variant<Pair, EarlierFit, std::string>;

/// Its name, lo, hi, count and keys.
using TemplateParts =
    std::tuple<std::string, std::vector<double>, std::vector<double>, std::vector<double>, Named<Texts>>;

template <class Entry, class Number, class Convert>
void add_values(const Named<std::variant<Number, EarlierFit, std::string>>& given, const Convert& convert,
                std::vector<Entry>& entries, Texts& texts) {
  for (const auto& [name, value] : given) {
    if (const auto* number = std::get_if<Number>(&value)) entries.push_back({name, convert(*number)});
    if (const auto* fit = std::get_if<EarlierFit>(&value)) entries.push_back({name, *fit});
    if (const auto* text = std::get_if<std::string>(&value)) texts.push_back(name + "=" + *text);
  }
}

inline void make_model(ModelOptions* place, const std::string& model, bool extended,
                       const std::string& covariance, const Named<double>& parameter,
                       const Named<std::string>& tie, const Named<Value>& fix, const Named<Value>& start,
                       const Named<Pair>& limit, const Named<Constraint>& constrain, const Texts& shape,
                       const Texts& share, const std::string& efficiency, const Texts& template_files,
                       const std::vector<TemplateParts>& templates) {
  ModelOptions& options = *new (place) ModelOptions;
  options.model = model;
  options.extended = extended;
  options.covariance = covariance;
  options.shape = shape;
  options.share = share;
  options.efficiency = efficiency;
  options.template_files = template_files;
  for (const auto& [name, lo, hi, count, keys] : templates) {
    Template& own = options.templates.emplace_back(Template{name, lo, hi, count});
    for (const auto& [key, texts] : keys) {
      own.key_names.push_back(key);
      TextColumn& column = own.keys.emplace_back();
      for (const std::string& text : texts) column.push_back(text);
    }
  }
  ModelSettings& settings = options.settings;
  settings.parameter = entries_of<NamedValue>(parameter);
  settings.tie = entries_of<Formula>(tie);
  settings.limit = entries_of<ModelSettings::Limit>(limit, interval_of);
  add_values(fix, std::identity(), settings.fix, options.fix);
  add_values(start, std::identity(), settings.start, options.start);
  add_values(
      constrain,
      [](Pair own) {
        return ModelSettings::Normal{own.first, own.second};
      },
      settings.constrain, options.constrain);
}

inline void make_selection(Selection* place, const Named<std::string>& columns,
                           const Named<std::string>& define, const Texts& where, const Named<Pair>& windows,
                           const Named<Pair>& exclude, const Texts& group_by,
                           const Named<std::vector<double>>& bin_by, const std::string& counts,
                           const std::string& weights, const Texts& errors, const Texts& correlations,
                           const Texts& covariates, const std::string& split_by, const Texts& optional,
                           const Named<std::pair<std::string, std::string>>& edges,
                           const Named<double>& bin_width, const Named<double>& binned,
                           const std::string& variances) {
  std::vector<Selection::Edges> sides;
  for (const auto& [name, ends] : edges) sides.push_back({name, ends.first, ends.second});
  new (place) Selection{entries_of<Selection::Observed>(columns),
                        entries_of<Formula>(define),
                        where,
                        entries_of<Selection::Range>(windows, interval_of),
                        entries_of<Selection::Range>(exclude, interval_of),
                        group_by,
                        entries_of<Selection::Bins>(bin_by),
                        counts,
                        weights,
                        errors,
                        correlations,
                        covariates,
                        split_by,
                        optional,
                        sides,
                        entries_of<Selection::BinSize>(bin_width),
                        entries_of<Selection::BinSize>(binned),
                        variances};
}

/// `stream` is None, or offers an Arrow stream in place of the paths.
inline void make_source(TableSource* place, const std::vector<nanobind::bytes>& paths,
                        const nanobind::object& stream, std::optional<char> separator,
                        std::optional<char> decimal, bool has_header, const Texts& missing,
                        const std::string& table, bool raw_text) {
  TableSource source;
  for (const nanobind::bytes& path : paths) source.paths.emplace_back(path.c_str());
  if (!stream.is_none()) source.table = table_of_object(stream);
  source.dialect.separator = separator;
  source.dialect.decimal = decimal;
  source.dialect.header = has_header;
  source.dialect.missing = missing;
  source.dialect.table = table;
  source.dialect.raw_text = raw_text;
  new (place) TableSource(std::move(source));
}

inline void make_picture(PlotOptions* place, bool log_y, int bins, const std::string& title,
                         const std::string& x_label) {
  new (place) PlotOptions{log_y, bins, title, x_label};
}

inline void make_fit_options(FitOptions* place, bool intervals, std::optional<double> level,
                             const std::string& significance, bool gof, bool covariances, int starts,
                             std::uint64_t seed, const Texts& derive, std::int64_t bootstrap) {
  new (place) FitOptions{intervals, level, significance, gof, covariances, {starts, seed}, derive, bootstrap};
}

/// `errors`, if given, holds the rows to draw errors and covariates from.
inline void make_simulation(SimulationOptions* place, const Texts& columns, const std::vector<Pair>& window,
                            const Named<Pair>& exclude, const ModelOptions& model, const Named<double>& truth,
                            std::optional<std::int64_t> events, std::int64_t sets, std::uint64_t seed,
                            const Selected* errors, const Texts& error_names, const std::string& split_by,
                            const Texts& samples, const std::vector<std::int64_t>& binned,
                            const std::string& true_model) {
  ErrorPool pool;
  if (errors != nullptr) {
    const Events& rows = errors->events;
    pool = {rows.errors,          rows.correlations, error_names,
            rows.covariate_names, rows.covariates,   rows.has_errors};
  }
  new (place) SimulationOptions{columns,
                                window_of(window),
                                model,
                                {},
                                events,
                                sets,
                                seed,
                                std::move(pool),
                                entries_of<NamedValue>(truth),
                                entries_of<Gap>(exclude, interval_of),
                                split_by,
                                samples,
                                binned,
                                true_model};
}

}  // namespace bellfit::python
