#include "commands/fit_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/fit/reason.hpp"
#include "text/messages.hpp"

namespace bellfit::commands {
namespace {

using engine::FitColumns;
using inference::Fits;
using Lines = std::vector<std::vector<std::string>>;

std::string_view verdict(Status status) {
  switch (status) {
    case Status::kOk:
      return "the fit found a maximum.";
    case Status::kAtLimit:
      return "the maximum lies on a bound.";
    case Status::kSingular:
      return "the likelihood has no proper maximum, so do not use these values.";
    case Status::kTooFew:
      return "nothing was fitted.";
    case Status::kNotConverged:
      return "the search ended before it reached a maximum, so do not use these values.";
  }
  return {};
}

/// Down to the second digit of the error; to six digits if that is not known.
std::string rounded(double value, double error) {
  if (std::isnan(value)) return "";
  if (!std::isfinite(value) || !std::isfinite(error) || error <= 0) return fmt::format("{:.6g}", value);
  const auto exponent = [](double number) { return static_cast<int>(std::floor(std::log10(number))); };
  const int last = exponent(error / 0.995) - 1;  // so that an error of 0.0996 is 0.10, not 0.100
  if (last >= -9 && last <= 0) return fmt::format("{:.{}f}", value, -last);
  const double step = std::pow(10.0, last);
  const double nearest = std::round(value / step) * step + 0.0;
  if (last > 0 && last <= 5) return fmt::format("{:.0f}", nearest);
  return nearest == 0
             ? "0"
             : fmt::format("{:.{}e}", nearest, std::clamp(exponent(std::abs(nearest)) - last, 0, 16));
}

/// The first column to the left and the others to the right, after an empty line; nothing if there are no
/// lines.
std::string aligned(const Lines& lines) {
  std::vector<std::size_t> widths;
  for (const auto& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text = lines.empty() ? "" : "\n";
  for (const auto& line : lines) {
    text += fmt::format("{:<{}}", line[0], widths[0]);
    for (std::size_t i = 1; i < line.size(); ++i) text += fmt::format("  {:>{}}", line[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

class Report {
 public:
  Report(const inference::Fitter& fitter, const Fits& fits)
      : fitter_(fitter),
        fits_(fits),
        model_(fitter.models()[fits.winners.front()]),
        values_(fitter.block_of(fits, 0, FitColumns::kValues)),
        errors_(fitter.block_of(fits, 0, fitter.places().errors)) {}

  std::string text(bool lists_covariances) const {
    return fmt::format("status {}: {}\n", status_name(fits_.status(0)), verdict(fits_.status(0))) + cause() +
           aligned(parameters()) + aligned(figures()) + aligned(pairs(lists_covariances));
  }

 private:
  std::string name(int parameter) const { return text::printable(model_.parameter_names[parameter]); }

  std::string cause() const {
    if (fits_.status(0) == Status::kOk) return "";
    const auto reason = optimise::Reason::unpacked(fits_.columns[fitter_.places().reason][0]);
    return fmt::format("reason: {}.\n{}", text::printable(fits_.reasons[fits_.reason_of_row[0]]),
                       inference::advice_for(model_, reason, values_));
  }

  /// A mixture's last fraction is no parameter, but it may be what lies on a bound.
  std::vector<int> shown() const {
    std::vector<int> all = model_.shown();
    const model::Layout& layout = *model_.layout;
    const auto is_further = [&](int p) {
      return p >= layout.parameter_count || layout.parameters[p].role == model::Role::kPlain;
    };
    if (!layout.extended && layout.term_count > 1)
      all.insert(std::ranges::find_if(all, is_further), layout.last_term());
    return all;
  }

  std::string remark(int parameter) const {
    const std::string unknown =
        std::isnan(values_[parameter]) && is_maximum(fits_.status(0)) ? "not determined" : "";
    if (parameter >= model_.layout->parameter_count) return unknown.empty() ? "derived" : unknown;
    const model::Rule& rule = model_.rules[parameter];
    if (rule.fixed) return "fixed";
    if (rule.leader != parameter) return "= " + name(rule.leader);
    if (values_[parameter] == rule.range.lo || values_[parameter] == rule.range.hi) return "at limit";
    if (!rule.tie.empty()) return "tied";
    return !model_.layout->extended && parameter == model_.layout->last_term() ? "the rest" : unknown;
  }

  Lines parameters() const {
    if (fits_.status(0) == Status::kTooFew || shown().empty()) return {};
    const FitOptions& options = fitter_.options();
    Lines lines{{"parameter", "value", "error"}};
    if (options.intervals) {
      const double percent = options.level ? 100 * *options.level : 68.3;
      lines[0].insert(lines[0].end(), {fmt::format("{:g}% lo", percent), fmt::format("{:g}% hi", percent)});
    }
    for (const int p : shown()) {
      std::vector<std::string> line{name(p), rounded(values_[p], errors_[p]),
                                    rounded(errors_[p], errors_[p])};
      if (options.intervals)
        line.insert(line.end(), {end(p, fitter_.places().lower), end(p, fitter_.places().upper)});
      line.push_back(remark(p));
      lines.push_back(std::move(line));
    }
    return lines;
  }

  std::string end(int p, int first_column) const {
    const double end = fitter_.block_of(fits_, 0, first_column)[p];
    return rounded(end, std::isnan(errors_[p]) ? std::abs(end - values_[p]) : errors_[p]);
  }

  Lines figures() const {
    Lines lines;
    const auto add = [&](const char* name, std::string_view format, double value) {
      if (!std::isnan(value)) lines.push_back({name, fmt::format(fmt::runtime(format), value)});
    };
    add("events", "{:.0f}", fits_.figures[Fits::kEvents][0]);
    if (model_.count) add("components", "{:.0f}", fits_.figures[Fits::kCount][0]);
    add("log_likelihood", "{:.2f}", fits_.columns[FitColumns::kLogLikelihood][0]);
    add("aic", "{:.2f}", fits_.figures[Fits::kAic][0]);
    add("bic", "{:.2f}", fits_.figures[Fits::kBic][0]);
    if (!fitter_.options().significance.empty())
      add("significance", "{:.2f}", fits_.columns[fitter_.places().significance][0]);
    add("chi2", "{:.2f}", fits_.figures[Fits::kChi2][0]);
    add("ndf", "{:.0f}", fits_.figures[Fits::kNdf][0]);
    add("p_value", "{:.2g}", fits_.figures[Fits::kPValue][0]);
    return lines;
  }

  Lines pairs(bool lists_all) const {
    constexpr double kStrong = 0.7;
    const std::vector<int> free = model_.free_parameters();
    Lines lines;
    for (auto a = free.begin(); a != free.end(); ++a) {
      for (auto b = a + 1; b != free.end(); ++b) {
        const int column = fitter_.covariance_column(fits_.winners.front(), *a, *b);
        const double covariance = column == model::kNone ? math::kNaN : fits_.columns[column][0];
        const double correlation = covariance / errors_[*a] / errors_[*b];
        if (!(std::abs(correlation) >= (lists_all ? 0 : kStrong))) continue;
        lines.push_back({name(*a) + " and " + name(*b), fmt::format("{:+.2f}", correlation),
                         lists_all ? fmt::format("{:.3g}", covariance) : ""});
      }
    }
    if (lines.empty()) return lines;
    lines.insert(lines.begin(),
                 {lists_all ? "pair" : "strongly correlated", "correlation", lists_all ? "covariance" : ""});
    return lines;
  }

  const inference::Fitter& fitter_;
  const Fits& fits_;
  const model::Model& model_;
  std::vector<double> values_;
  std::vector<double> errors_;
};

}  // namespace

std::string fit_report(const inference::Fitter& fitter, const Fits& fits, bool lists_covariances) {
  return Report(fitter, fits).text(lists_covariances);
}

}  // namespace bellfit::commands
