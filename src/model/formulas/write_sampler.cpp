#include "model/formulas/write_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "bellfit/errors.hpp"
#include "model/formulas/tabulate.hpp"

namespace bellfit::model {
namespace {

std::string_view complaint_about(Fault::Kind fault) {
  return fault == Fault::kNegative ? "is negative in a part of the window, so no events can be drawn from it"
         : fault == Fault::kNotFinite  ? "is not a finite number in a part of the window"
         : fault == Fault::kNoIntegral ? "has an integral that does not converge"
                                       : "has no mass in the window";
}

class SamplerWriter {
 public:
  explicit SamplerWriter(const Model& model)
      : model_(model),
        layout_(*model.layout),
        tables_(layout_),
        factors_(factors_of(layout_)),
        tabulated_(factors_.size()) {}

  /// Returns the bytes that the row has taken for itself.
  std::int64_t add_row(std::int64_t number, const Circumstances& circumstances) {
    std::vector<double> shares = inner_shares_of(layout_, circumstances);
    for (int k = 0; k < layout_.component_count; ++k) {
      if (!(shares[k] >= 0)) refuse(k, "has a fraction outside 0 to 1", number);
      shares[k] *= circumstances.parameters[layout_.components[k].amplitude()];
    }
    std::partial_sum(shares.begin(), shares.end(), std::back_inserter(shares_below_));
    std::int64_t bytes = std::ssize(shares) * std::int64_t{sizeof(double)};
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      const FactorPrograms& factor = factors_[f];
      const bool is_empty = circumstances.parameters[layout_.components[factor.component].amplitude()] == 0;
      if (is_empty || (!factor.is_per_event && !rows_.empty())) continue;
      const std::int64_t before = tables_.size();
      add_factor(f, number, circumstances);
      if (factor.is_per_event)
        bytes += tables_.size() - before + factor.parameters.result_count * std::int64_t{sizeof(double)};
    }
    rows_.push_back(number);
    return bytes;
  }

  std::shared_ptr<const Layout> finish() {
    std::vector<FactorSampler> samplers;
    for (std::size_t f = 0; f < factors_.size(); ++f) {
      samplers.push_back({.compiled = factors_[f].compiled_shape != kFormulaShape ? write_window(factors_[f])
                                                                                  : Table<Layout>(),
                          .size = factors_[f].parameters.result_count - 1,
                          .parameters = tables_.add(tabulated_[f].parameters),
                          .tables = tables_.add(tabulated_[f].tables)});
    }
    const auto layout = std::make_unique<Layout>(layout_);
    layout->sampler = tables_.add(std::vector{
        Sampler{tables_.add(samplers), tables_.add(rows_), std::ssize(rows_), tables_.add(shares_below_)}});
    return share_layout(*layout, tables_.take());
  }

 private:
  struct Tabulated {
    std::vector<double> parameters;
    std::vector<CellTable> tables;
  };

  [[noreturn]] void refuse(int k, std::string_view complaint, std::int64_t row) const {
    const std::string where =
        layout_.traits[k].is_per_event ? fmt::format(" and the usable row {} of --errors-from", row + 1) : "";
    throw InputError(
        fmt::format("with the true values{}, '{}' {}", where, model_.component_labels[k], complaint));
  }

  void add_factor(std::size_t f, std::int64_t row, const Circumstances& circumstances) {
    const FactorPrograms& factor = factors_[f];
    FormulaInputs inputs = inputs_in(circumstances);
    const std::vector<double> values = results_of(layout_, factor.parameters, inputs);
    if (values.front() != 1)
      refuse(factor.component, "is no model; 'bellfit shapes' gives the limits of its parameters", row);
    tabulated_[f].parameters.insert(tabulated_[f].parameters.end(), values.begin() + 1, values.end());
    if (factor.compiled_shape != kFormulaShape) return check_compiled(factor, row, inputs);
    if (factor.table.of == TableOf::kKernel) return add_template(f, row, inputs);
    HostIntegrator integrator(layout_, factor, inputs, /*refuses_negative=*/true);
    if (!std::isfinite(integrator.log_mass()))
      refuse(factor.component, complaint_about(integrator.fault()), row);
    tabulated_[f].tables.push_back(tabulate(integrator, factor.integral, inputs, tables_));
  }
  void add_template(std::size_t f, std::int64_t row, FormulaInputs& inputs) {
    const FactorPrograms& factor = factors_[f];
    std::ranges::copy(layout_.bounds, inputs.box);
    const HostTable host(layout_, factor, inputs);
    if (!std::isfinite(host.log_mass())) refuse(factor.component, complaint_about(host.fault()), row);
    tabulated_[f].tables.push_back(
        tabulate(host.table(), layout_.segments[factor.columns[0]], factor.integral.axis_count > 0, tables_));
  }
  void check_compiled(const FactorPrograms& factor, std::int64_t row, FormulaInputs& inputs) const {
    std::ranges::copy(layout_.bounds, inputs.box);
    const std::vector<double> results = results_of(layout_, factor.log_mass, inputs);
    if (!std::isfinite(results.front() + results.back())) refuse(factor.component, "is no model", row);
  }

  Table<Layout> write_window(const FactorPrograms& factor) {
    std::vector<Layout> own(1);
    Layout& window = own.front();
    for (const int c : std::span(factor.columns, factor.column_count)) {
      if (std::ranges::count(std::span(layout_.window.column, layout_.window.count), c) > 0)
        window.window.column[window.window.count++] = window.columns;
      window.bounds[window.columns] = layout_.bounds[c];
      window.segments[window.columns++] = layout_.segments[c];
    }
    window.window.has_gaps = layout_.window.has_gaps;
    return tables_.add(own);
  }

  const Model& model_;
  const Layout& layout_;
  TableWriter tables_;
  std::span<const FactorPrograms> factors_;
  std::vector<Tabulated> tabulated_;
  std::vector<std::int64_t> rows_;
  std::vector<double> shares_below_;
};

}  // namespace

DrawableLayout with_sampler(const Model& model, std::int64_t rows,
                            const std::function<Circumstances(std::int64_t)>& row) {
  constexpr std::int64_t kMostBytes = std::int64_t{128} << 20;
  SamplerWriter writer(model);
  const std::int64_t kept = std::clamp<std::int64_t>(kMostBytes / writer.add_row(0, row(0)), 1, rows);
  for (std::int64_t i = 1; i < kept; ++i) {
    const std::int64_t number = math::thinned_row(i, static_cast<double>(rows) / static_cast<double>(kept));
    writer.add_row(number, row(number));
  }
  return {writer.finish(), kept};
}

}  // namespace bellfit::model
