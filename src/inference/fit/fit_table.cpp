#include "inference/fit/fit_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bellfit/errors.hpp"

namespace bellfit::inference {

using engine::FitColumns;

FitTable::FitTable(const Fitter& fitter, bool has_pulls) {
  for (const std::string_view name : kStatusNames) status_names_.push_back(name);
  const FitOptions& options = fitter.options();
  add_figure("events", Fits::kEvents);
  add("log_likelihood", FitColumns::kLogLikelihood);
  if (fitter.joint() != nullptr) add_figure("joint_log_likelihood", Fits::kJointLogLikelihood);
  add_parameters(fitter);
  add_figure("aic", Fits::kAic);
  add_figure("bic", Fits::kBic);
  add("edm", FitColumns::kEdm);
  add("iterations", FitColumns::kIterations);
  if (fitter.largest().count) add_figure("components", Fits::kCount);
  if (!options.significance.empty()) add("significance", fitter.places().significance);
  if (options.gof) {
    add_figure("chi2", Fits::kChi2);
    add_figure("ndf", Fits::kNdf);
    add_figure("p_value", Fits::kPValue);
  }
  if (options.covariances) add_covariances(fitter);
  if (options.bootstrap > 0) add_bootstrap(fitter);
  if (has_pulls) {
    for (const int p : fitter.largest().shown()) add_name(fitter.largest().parameter_names[p] + "_pull");
  }
  add_name("reason");
}

void FitTable::add_name(std::string name) {
  if (!name.starts_with("cov_") && std::ranges::count(names_, name) > 0) {
    throw InputError(
        fmt::format("the result would have two columns called '{}'. Rename the --parameter or --derive, or "
                    "an observed column with -c "
                    "NAME=HEADER; if that holds measurement errors, give it to --errors",
                    name));
  }
  names_.push_back(std::move(name));
}

void FitTable::add(std::string name, int column) {
  add_name(std::move(name));
  places_.push_back({&Fits::columns, column});
}

void FitTable::add_figure(std::string name, Fits::Figure figure) {
  add_name(std::move(name));
  places_.push_back({&Fits::figures, figure});
}

void FitTable::add_parameters(const Fitter& fitter) {
  const FitColumns places = fitter.places();
  for (const int p : fitter.largest().shown()) {
    const std::string& name = fitter.largest().parameter_names[p];
    add(name, FitColumns::kValues + p);
    add(name + "_err", places.errors + p);
    if (!fitter.options().intervals) continue;
    add(name + "_lo", places.lower + p);
    add(name + "_hi", places.upper + p);
  }
}

void FitTable::add_covariances(const Fitter& fitter) {
  const std::vector<std::string>& names = fitter.largest().parameter_names;
  std::vector<int> free = fitter.largest().free_parameters();
  std::erase_if(free, [&](int p) { return fitter.largest().is_guest(p); });
  for (auto a = free.begin(); a != free.end(); ++a) {
    for (auto b = a + 1; b != free.end(); ++b) {
      add(fmt::format("cov_{}__{}", names[*a], names[*b]),
          fitter.covariance_column(fitter.models().size() - 1, *a, *b));
    }
  }
}

void FitTable::add_bootstrap(const Fitter& fitter) {
  int column = 0;
  const auto add_next = [&](std::string name) {
    add_name(std::move(name));
    places_.push_back({&Fits::bootstrap, column++});
  };
  for (const int p : fitter.largest().shown()) {
    for (const char* suffix : {"_boot_err", "_boot_lo", "_boot_hi"})
      add_next(fitter.largest().parameter_names[p] + suffix);
  }
  add_next("boot_failed");
}

void FitTable::append_views(const Fits& fits, std::vector<ColumnView>& views,
                            std::span<const ColumnView> pulls) const {
  views.push_back({.texts = &status_names_, .index = fits.statuses});
  for (const Place& place : places_) views.push_back({(fits.*place.matrix)[place.column]});
  views.insert(views.end(), pulls.begin(), pulls.end());
  views.push_back({.texts = &fits.reasons, .index = fits.reason_of_row});
}

void FitTally::add(const Fits& fits) {
  const std::int64_t count = fits.first_rows.empty() ? fits.size() : std::ssize(fits.first_rows) - 1;
  for (std::int64_t fit = 0; fit < count; ++fit)
    summary_.add(fits.status(fits.first_rows.empty() ? fit : fits.first_rows[fit]));
  if (fits.bootstrap.columns() > 0) {
    for (const double failed : fits.bootstrap[fits.bootstrap.columns() - 1])
      failed_replicas_ = std::fmax(failed_replicas_, failed);
  }
  doubts_.add(fits.doubts);
  fits_ += count;
  rows_ += fits.size();
}

FitSummary FitTally::finish(const Observer& observer) const {
  doubts_.report(observer, rows_, rows_ == fits_ ? "fits" : "samples");
  if (failed_replicas_ > 0)
    observer.note(
        fmt::format("up to {:.0f} of a fit's replicas found no maximum ('boot_failed'), and are left out of "
                    "its bootstrap",
                    failed_replicas_));
  note_statuses(observer, summary_);
  return summary_;
}

void note_statuses(const Observer& observer, const FitSummary& summary) {
  std::vector<std::string> counts;
  std::int64_t fits = 0;
  for (std::size_t status = 0; status < kStatusNames.size(); ++status) {
    fits += summary.counts[status];
    if (summary.counts[status] > 0)
      counts.push_back(fmt::format("{} {}", summary.counts[status], kStatusNames[status]));
  }
  observer.note(fits == 0
                    ? "there is no group to fit"
                    : fmt::format("{} {}: {}", fits, fits == 1 ? "fit" : "fits", fmt::join(counts, ", ")));
}

}  // namespace bellfit::inference
