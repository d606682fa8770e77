// bellfit._core: the public API with arrays in place of spans. The package around it makes it pleasant.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bellfit/bellfit.hpp"
#include "cli/program.hpp"
#include "python/arrays.hpp"
#include "python/calls.hpp"
#include "python/options.hpp"

namespace bellfit::python {
namespace {

namespace nb = nanobind;
using Arrays = std::vector<Array>;

Precision precision_of(bool single) { return single ? Precision::kSingle : Precision::kDouble; }

/// The columns that the job writes, and its notes.
template <class Job>
nb::tuple tabulate(Calls& calls, const Job& job, Table table = Table()) {
  const Texts notes = calls.run([&] { job(table); });
  return nb::make_tuple(table.take(), notes);
}

class ResidentLikelihood {
 public:
  /// Takes the events away from `selected`.
  ResidentLikelihood(Selected& selected, const ModelOptions& model, const std::string& device, int threads) {
    notes_ = calls_.run(
        [&] { likelihood_.emplace(std::move(selected.events), model, calls_.options(device, threads)); });
  }

  /// For one group of events that are all to be used, wherever they are.
  ResidentLikelihood(const Texts& names, const Arrays& values, const std::vector<Pair>& window,
                     const Named<Pair>& exclude, const Arrays& errors, const Arrays& correlations,
                     const std::optional<Array>& weights, bool are_counts, const Texts& table_columns,
                     const Named<Array>& covariates, const ModelOptions& model, const std::string& device,
                     int threads) {
    Viewer view;
    EventSpans events;
    events.names = names;
    events.values = view(values);
    events.window = window_of(window);
    events.excluded = entries_of<Gap>(exclude, interval_of);
    events.errors = view(errors);
    events.correlations = view(correlations);
    if (weights) {
      events.weights = view(*weights);
      events.weighting = are_counts ? Weighting::kCounts : Weighting::kWeights;
    }
    events.table_columns = table_columns;
    for (const auto& [name, column] : covariates) {
      events.covariate_names.push_back(name);
      events.covariates.push_back(view(column));
    }
    events.location = view.location();
    notes_ = calls_.run([&] { likelihood_.emplace(events, model, calls_.options(device, threads)); });
  }

  const Texts& notes() const { return notes_; }
  std::int64_t group_count() const { return likelihood_->group_count(); }
  Texts parameters() const { return likelihood_->free_parameters(); }
  std::vector<Pair> limits() const {
    const std::vector<Interval> limits = likelihood_->limits();
    std::vector<Pair> ends(limits.size());
    std::ranges::transform(limits, ends.begin(), [](Interval own) { return Pair{own.lo, own.hi}; });
    return ends;
  }

  void score(const Arrays& columns, std::int64_t count, const ArrayOf<double>& results, bool single) {
    Viewer view;
    const std::span<double> room = view(results);
    const ParameterSets sets{count, view(columns), {}, view.location()};
    calls_.run([&] { likelihood_->evaluate(sets, room, precision_of(single)); });
  }
  /// `order` is that of the derivatives.
  nb::tuple evaluate(const Arrays& columns, std::int64_t count, const std::vector<std::int64_t>& groups,
                     int order, bool single, bool shares_constraints) {
    Viewer view;
    const ParameterSets sets{count, view(columns), groups, view.location()};
    const EvalOptions options{order >= 1, order >= 2, precision_of(single), shares_constraints};
    return tabulate(calls_, [&](Sink& rows) { likelihood_->evaluate(sets, options, rows); });
  }
  nb::tuple scan(const Grid& grid, std::int64_t top, bool profile, bool single, int starts,
                 std::uint64_t seed) {
    const ScanOptions options{{}, top, profile, precision_of(single), {starts, seed}, axes_of(grid)};
    return tabulate(calls_, [&](Sink& rows) { likelihood_->scan(options, rows); });
  }
  nb::tuple search(const std::string& signal, const Grid& grid, double level, std::int64_t toys, int starts,
                   std::uint64_t seed) {
    const SearchOptions options{signal, {}, axes_of(grid), level, toys, {starts, seed}};
    return tabulate(calls_, [&](Sink& rows) { likelihood_->search(options, rows); });
  }
  nb::tuple fit(const FitOptions& options, bool with_members, bool with_sweights) {
    Table members;
    Table sweights;
    const nb::tuple result = tabulate(calls_, [&](Sink& rows) {
      likelihood_->fit(options, rows, with_members ? &members : nullptr, with_sweights ? &sweights : nullptr);
    });
    return nb::make_tuple(result, members.take(), sweights.take());
  }
  std::string plot(const EarlierFit& fits, const FitOptions& options, const PlotOptions& picture,
                   std::optional<std::int64_t> row) {
    std::string svg;
    calls_.run([&] { svg = likelihood_->plot(*fits.table, options, picture, row); });
    return svg;
  }
  nb::tuple curves(const EarlierFit& fits, const FitOptions& options, const PlotOptions& picture,
                   std::optional<std::int64_t> row) {
    return tabulate(calls_,
                    [&](Sink& bins) { likelihood_->curves(*fits.table, options, picture, bins, row); });
  }
  std::string report(const EarlierFit& fits, const FitOptions& options, const PlotOptions& picture) {
    std::string page;
    calls_.run([&] { page = likelihood_->report(*fits.table, options, picture); });
    return page;
  }

 private:
  Calls calls_;
  std::optional<Likelihood> likelihood_;
  Texts notes_;
};

nb::tuple draw(const SimulationOptions& options, const std::string& device, int threads) {
  Calls calls;
  return tabulate(calls, [&](Sink& rows) { simulate(options, calls.options(device, threads), rows); });
}

nb::tuple draw_and_fit(const SimulationOptions& options, const FitOptions& fit, bool summary,
                       const std::string& device, int threads) {
  Calls calls;
  return tabulate(calls, [&](Sink& rows) {
    toys(options, fit, calls.options(device, threads), summary ? nullptr : &rows, summary ? &rows : nullptr);
  });
}

nb::tuple fit_stack(const Stack& stack, double gain, double offset, const ModelOptions& model,
                    const FitOptions& fit, const std::string& device, int threads) {
  const ImageStack images{pixels_of(stack),
                          static_cast<std::int64_t>(stack.shape(1)),
                          static_cast<std::int64_t>(stack.shape(2)),
                          gain,
                          offset,
                          Viewer::place_of(stack.device_type(), stack.device_id())};
  Calls calls;
  return tabulate(
      calls, [&](Sink& rows) { fit_images(images, model, fit, calls.options(device, threads), rows); },
      Table(stack.shape(0), threads));
}

nb::tuple read_whole(const TableSource& source) {
  Calls calls;
  return tabulate(calls, [&](Sink& rows) {
    const Results table = read_table(source, calls.options("cpu", 1).observer);
    std::vector<std::int64_t> in_order(table.rows());
    std::iota(in_order.begin(), in_order.end(), 0);
    std::vector<ColumnView> views;
    for (std::size_t c = 0; c < table.names().size(); ++c)
      views.push_back(
          {table.numbers_at(c), table.texts_at(c).size() > 0 ? &table.texts_at(c) : nullptr, in_order});
    rows.start(table.names());
    rows.write(table.rows(), views);
  });
}

Texts names_in(const TableSource& source) {
  Texts names;
  Calls().run([&] { names = column_names(source); });
  return names;
}

void write_whole(const EarlierFit& rows, const nb::bytes& path, int format, bool raw_text) {
  constexpr std::array kFormats{Format::kCsv, Format::kTable, Format::kJson};
  const OutputOptions output{path.c_str(), kFormats.at(format), raw_text};
  Calls().run([&] { write_table(*rows.table, output); });
}

std::string draw_scan(const EarlierFit& rows, const Grid& grid, std::int64_t top, const PlotOptions& picture,
                      bool has_weights) {
  return scan_plot(*rows.table, {{}, top, false, Precision::kDouble, {}, axes_of(grid)}, picture,
                   has_weights);
}

std::string draw_limits(const EarlierFit& rows, const Grid& grid, double level, std::int64_t toys,
                        const PlotOptions& picture) {
  return limit_plot(*rows.table, {"", {}, axes_of(grid), level, toys}, picture);
}

std::string draw_pulls(const EarlierFit& rows, const PlotOptions& picture) {
  return pull_plot(*rows.table, picture);
}

/// The command line. It takes over the process's signals.
int run_command(const std::vector<nb::bytes>& arguments) {
  Texts texts(arguments.size());
  std::ranges::transform(arguments, texts.begin(), &nb::bytes::c_str);
  std::vector<char*> argv(texts.size());
  std::ranges::transform(texts, argv.begin(), [](std::string& text) { return text.data(); });
  const nb::gil_scoped_release released;
  return cli::run_program(static_cast<int>(argv.size()), argv.data());
}

nb::list devices() {
  nb::list found;
  for (const DeviceInfo& device : list_devices())
    found.append(nb::make_tuple(device.name, device.usable, device.description));
  return found;
}

nb::list shapes() {
  nb::list found;
  for (const ShapeDescription& shape : list_shapes())
    found.append(nb::make_tuple(shape.name, shape.parameters, shape.density, shape.limits, shape.errors));
  return found;
}

void define(nb::module_& module) {
  // At exit, other libraries may still hold a Likelihood, which is no fault.
  nb::set_leak_warnings(false);
  Process::watch();
  lend_python_formats();
  module.attr("__version__") = BELLFIT_VERSION;
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  const nb::exception<RunError> run_error(module, "RunError", PyExc_RuntimeError);
  const nb::exception<DeviceError> device_error(module, "DeviceError", run_error);

  nb::class_<EarlierFit>(module, "EarlierFit").def("__init__", make_earlier_fit);
  nb::class_<TableSource>(module, "Source")
      .def("__init__", make_source, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg())
      .def("names", names_in)
      .def("read", read_whole);
  nb::class_<PlotOptions>(module, "Picture").def("__init__", make_picture);
  nb::class_<Selection>(module, "Selection").def("__init__", make_selection);
  nb::class_<Selected>(module, "Selected")
      .def(nb::init<const Texts&, const nb::callable&, const Selection&, int>())
      .def(nb::init<const TableSource&, const Selection&, bool, int>())
      .def("key_names", [](const Selected& own) { return own.events.key_names; })
      .def("fingerprint", &Selected::fingerprint)
      .def_ro("notes", &Selected::notes)
      .def("key_texts", &Selected::key_texts)
      .def("take_rows", [](Selected& own) {
        return nb::make_tuple(give(own.rows.event_of_row), give(own.rows.row_of_group));
      });
  nb::class_<ModelOptions>(module, "Model")
      .def("__init__", make_model)
      .def("names_in_formulas", names_in_formulas);
  nb::class_<FitOptions>(module, "Fit").def("__init__", make_fit_options);
  nb::class_<SimulationOptions>(module, "Simulation")
      .def("__init__", make_simulation, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg(), nb::arg());
  nb::class_<ResidentLikelihood>(module, "Likelihood")
      .def(nb::init<Selected&, const ModelOptions&, const std::string&, int>())
      .def(nb::init<const Texts&, const Arrays&, const std::vector<Pair>&, const Named<Pair>&, const Arrays&,
                    const Arrays&, const std::optional<Array>&, bool, const Texts&, const Named<Array>&,
                    const ModelOptions&, const std::string&, int>())
      .def("notes", &ResidentLikelihood::notes)
      .def("group_count", &ResidentLikelihood::group_count)
      .def("parameters", &ResidentLikelihood::parameters)
      .def("score", &ResidentLikelihood::score, nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg())
      .def("limits", &ResidentLikelihood::limits)
      .def("evaluate", &ResidentLikelihood::evaluate)
      .def("plot", &ResidentLikelihood::plot)
      .def("curves", &ResidentLikelihood::curves)
      .def("report", &ResidentLikelihood::report)
      .def("scan", &ResidentLikelihood::scan)
      .def("search", &ResidentLikelihood::search)
      .def("fit", &ResidentLikelihood::fit);
  module.def("scan_plot", draw_scan).def("limit_plot", draw_limits).def("pull_plot", draw_pulls);
  module.def("rounded_to_error", rounded_to_error).def("write", write_whole).def("main", run_command);
  module.def("drawn_parameters", drawn_parameters).def("fit_images", fit_stack);
  module.def("simulate", draw).def("toys", draw_and_fit).def("devices", devices).def("shapes", shapes);
}

}  // namespace
}  // namespace bellfit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own.
NB_MODULE(_core, module) { bellfit::python::define(module); }
