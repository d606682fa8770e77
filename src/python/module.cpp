// bellfit._core: the public API with arrays in place of spans. The package around it makes it pleasant.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bellfit/bellfit.hpp"
#include "python/arrays.hpp"
#include "python/calls.hpp"

namespace bellfit::python {
namespace {

namespace nb = nanobind;
using Arrays = std::vector<Array>;
using Texts = std::vector<std::string>;
using Bounds = std::vector<std::pair<double, double>>;

std::vector<Interval> window_of(const Bounds& bounds) {
  std::vector<Interval> window;
  for (const auto& [lo, hi] : bounds) window.push_back({lo, hi});
  return window;
}

Precision precision_of(bool single) { return single ? Precision::kSingle : Precision::kDouble; }

/// The columns that the job writes, and its notes.
template <class Job>
nb::tuple tabulate(Calls& calls, const Job& job) {
  Table table;
  const Texts notes = calls.run([&] { job(table); });
  return nb::make_tuple(table.take(), notes);
}

class ResidentLikelihood {
 public:
  ResidentLikelihood(const Texts& names, const Arrays& values, const Bounds& window, const Arrays& errors,
                     const Arrays& correlations, const std::optional<Array>& weights, bool are_counts,
                     const ArrayOf<const std::int64_t>& group_starts, const Texts& key_names,
                     const ModelOptions& model, const std::string& device, int threads) {
    Viewer view;
    EventSpans events;
    events.names = names;
    events.values = view(values);
    events.window = window_of(window);
    events.errors = view(errors);
    events.correlations = view(correlations);
    if (weights) {
      events.weights = view(*weights);
      events.weighting = are_counts ? Weighting::kCounts : Weighting::kWeights;
    }
    events.location = view.location();
    events.group_starts.assign(group_starts.data(), group_starts.data() + group_starts.size());
    // The package keeps the keys with their own types, and needs only each row's group.
    TextColumn blanks;
    while (blanks.size() + 1 < group_starts.size()) blanks.push_back("");
    events.key_names = key_names;
    events.keys.assign(key_names.size(), blanks);
    notes_ = calls_.run([&] { likelihood_.emplace(events, model, calls_.options(device, threads)); });
  }

  const Texts& notes() const { return notes_; }
  Texts parameters() const { return likelihood_->free_parameters(); }

  void score(const Arrays& columns, std::int64_t count, const ArrayOf<double>& results, bool single) {
    Viewer view;
    const std::span<double> room = view(results);
    const ParameterSets sets{count, view(columns), {}, view.location()};
    calls_.run([&] { likelihood_->evaluate(sets, room, precision_of(single)); });
  }
  nb::tuple differentiate(const Arrays& columns, std::int64_t count, bool hessian) {
    Viewer view;
    const ParameterSets sets{count, view(columns), {}, view.location()};
    return tabulate(calls_, [&](Sink& rows) { likelihood_->evaluate(sets, {true, hessian}, rows); });
  }
  nb::tuple scan(const Texts& grid, std::int64_t top, bool profile, bool single, int starts,
                 std::uint64_t seed) {
    const ScanOptions options{grid, top, profile, precision_of(single), {starts, seed}};
    return tabulate(calls_, [&](Sink& rows) { likelihood_->scan(options, rows); });
  }
  nb::tuple fit(const FitOptions& options, bool with_members) {
    Table members;
    const nb::tuple result = tabulate(
        calls_, [&](Sink& rows) { likelihood_->fit(options, rows, with_members ? &members : nullptr); });
    return nb::make_tuple(result, members.take());
  }

 private:
  Calls calls_;
  std::optional<Likelihood> likelihood_;
  Texts notes_;
};

void make_simulation(SimulationOptions* place, const Texts& columns, const Bounds& window,
                     const ModelOptions& model, const Texts& truth, std::optional<std::int64_t> events,
                     std::int64_t sets, std::uint64_t seed, const Arrays& errors, const Arrays& correlations,
                     const Texts& error_names) {
  Viewer view;
  ErrorPool pool{{}, {}, error_names};
  const auto error_spans = view(errors);
  const auto correlation_spans = view(correlations);
  if (view.location().is_cuda()) throw InputError("the errors to draw from must be in host memory");
  for (const auto column : error_spans) pool.errors.emplace_back(column);
  for (const auto column : correlation_spans) pool.correlations.emplace_back(column);
  new (place)
      SimulationOptions{columns, window_of(window), model, truth, events, sets, seed, std::move(pool)};
}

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

void make_model(ModelOptions* place, const std::string& model, bool extended, const std::string& covariance,
                const Texts& fix, const Texts& start, const Texts& limit, const Texts& tie,
                const Texts& constrain) {
  new (place) ModelOptions{model, extended, covariance, fix, start, limit, tie, constrain};
}

void make_fit_options(FitOptions* place, bool intervals, std::optional<double> level,
                      const std::string& significance, bool gof, bool covariances, int starts,
                      std::uint64_t seed) {
  new (place) FitOptions{intervals, level, significance, gof, covariances, {starts, seed}};
}

nb::list devices() {
  nb::list found;
  for (const DeviceInfo& device : list_devices())
    found.append(nb::make_tuple(device.name, device.usable, device.description));
  return found;
}

void define(nb::module_& module) {
  module.attr("__version__") = BELLFIT_VERSION;
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  const nb::exception<RunError> run_error(module, "RunError", PyExc_RuntimeError);
  const nb::exception<DeviceError> device_error(module, "DeviceError", run_error);

  nb::class_<ModelOptions>(module, "Model").def("__init__", make_model);
  nb::class_<FitOptions>(module, "Fit").def("__init__", make_fit_options);
  nb::class_<SimulationOptions>(module, "Simulation").def("__init__", make_simulation);
  nb::class_<ResidentLikelihood>(module, "Likelihood")
      .def(nb::init<const Texts&, const Arrays&, const Bounds&, const Arrays&, const Arrays&,
                    const std::optional<Array>&, bool, const ArrayOf<const std::int64_t>&, const Texts&,
                    const ModelOptions&, const std::string&, int>())
      .def("notes", &ResidentLikelihood::notes)
      .def("parameters", &ResidentLikelihood::parameters)
      .def("score", &ResidentLikelihood::score, nb::arg(), nb::arg(), nb::arg().noconvert(), nb::arg())
      .def("differentiate", &ResidentLikelihood::differentiate)
      .def("scan", &ResidentLikelihood::scan)
      .def("fit", &ResidentLikelihood::fit);
  module.def("simulate", draw).def("toys", draw_and_fit).def("devices", devices);
}

}  // namespace
}  // namespace bellfit::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's own.
NB_MODULE(_core, module) { bellfit::python::define(module); }
