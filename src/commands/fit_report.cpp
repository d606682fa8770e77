#include "commands/fit_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "inference/fit/reason.hpp"
#include "model/keyed_names.hpp"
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

std::string formatted(std::string_view format, double value) {
  return std::isnan(value) ? "" : fmt::format(fmt::runtime(format), value);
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

/// The parts of a report that come from one row: a fit, or a sample of a joint one.
class Row {
 public:
  Row(const inference::Fitter& fitter, const Fits& fits, std::int64_t row, std::string_view key = {})
      : fitter_(fitter),
        fits_(fits),
        row_(row),
        key_(key),
        model_(fitter.models()[fits.winners[row]]),
        values_(fitter.block_of(fits, row, FitColumns::kValues)),
        errors_(fitter.block_of(fits, row, fitter.places().errors)) {}

  std::string outcome() const {
    return fmt::format("status {}: {}\n", status_name(status()), verdict(status())) + cause();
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

  bool is_repeated(int p) const { return fitter_.joint() != nullptr && model_.kinships[p].is_repeated; }

  std::vector<std::string> parameter(int p) const {
    std::vector<std::string> line{name(p), rounded(values_[p], errors_[p]), rounded(errors_[p], errors_[p])};
    if (fitter_.options().intervals)
      line.insert(line.end(), {end(p, fitter_.places().lower), end(p, fitter_.places().upper)});
    if (fitter_.options().bootstrap > 0) line.push_back(rounded(bootstrap_error(p), bootstrap_error(p)));
    line.push_back(remark(p));
    return line;
  }

  /// Each is a name and a text, which is empty if the figure is not known.
  Lines sizes() const {
    return {figure("events", "{:.0f}", Fits::kEvents),
            {"components", model_.count ? formatted("{:.0f}", fits_.figures[Fits::kCount][row_]) : ""},
            {"log_likelihood", formatted("{:.2f}", column(FitColumns::kLogLikelihood))}};
  }

  Lines criteria() const {
    return {{"joint_log_likelihood", fitter_.joint() != nullptr
                                         ? formatted("{:.2f}", fits_.figures[Fits::kJointLogLikelihood][row_])
                                         : ""},
            figure("aic", "{:.2f}", Fits::kAic),
            figure("bic", "{:.2f}", Fits::kBic)};
  }

  Lines tests() const {
    const bool has_significance = !fitter_.options().significance.empty();
    return {
        {"significance", has_significance ? formatted("{:.2f}", column(fitter_.places().significance)) : ""},
        figure("chi2", "{:.2f}", Fits::kChi2),
        figure("ndf", "{:.0f}", Fits::kNdf),
        figure("p_value", "{:.2g}", Fits::kPValue),
        {"boot_failed", fitter_.options().bootstrap > 0
                            ? formatted("{:.0f}", fits_.bootstrap[fits_.bootstrap.columns() - 1][row_])
                            : ""}};
  }

  Lines pairs(bool lists_all) const {
    constexpr double kStrong = 0.7;
    const std::vector<int> free = model_.free_parameters();
    Lines lines;
    for (auto a = free.begin(); a != free.end(); ++a) {
      for (auto b = a + 1; b != free.end(); ++b) {
        const int place = fitter_.covariance_column(fits_.winners[row_], *a, *b);
        const double covariance = place == model::kNone ? math::kNaN : column(place);
        const double correlation = covariance / errors_[*a] / errors_[*b];
        const bool is_listed = row_ > 0 && is_repeated(*a) && is_repeated(*b);
        if (is_listed || !(std::abs(correlation) >= (lists_all ? 0 : kStrong))) continue;
        lines.push_back({name(*a) + " and " + name(*b), fmt::format("{:+.2f}", correlation),
                         lists_all ? fmt::format("{:.3g}", covariance) : ""});
      }
    }
    return lines;
  }

 private:
  Status status() const { return fits_.status(row_); }
  double column(int place) const { return fits_.columns[place][row_]; }

  double bootstrap_error(int p) const {
    const std::vector<int> listed = model_.shown();
    const auto place = std::ranges::find(listed, p);
    return place == listed.end() ? math::kNaN
                                 : fits_.bootstrap[(place - listed.begin()) * Fits::kBootstrapColumns][row_];
  }

  std::vector<std::string> figure(const char* name, std::string_view format, Fits::Figure place) const {
    return {name, formatted(format, fits_.figures[place][row_])};
  }

  /// Another sample's parameter has that one's key in its name already.
  std::string name(int p) const {
    const std::string& bare = model_.parameter_names[p];
    const bool is_own = fitter_.joint() != nullptr && !is_repeated(p) && !bare.ends_with(']');
    return text::printable(is_own ? model::keyed(bare, key_) : bare);
  }

  std::string cause() const {
    if (status() == Status::kOk) return "";
    const auto reason = optimise::Reason::unpacked(column(fitter_.places().reason));
    return fmt::format("reason: {}.\n{}", text::printable(fits_.reasons[fits_.reason_of_row[row_]]),
                       inference::advice_for(model_, reason, values_));
  }

  std::string remark(int parameter) const {
    const std::string unknown =
        std::isnan(values_[parameter]) && is_maximum(status()) ? "not determined" : "";
    if (parameter >= model_.layout->parameter_count) return unknown.empty() ? "derived" : unknown;
    const model::Rule& rule = model_.rules[parameter];
    if (rule.fixed) return "fixed";
    if (rule.leader != parameter) return "= " + name(rule.leader);
    if (values_[parameter] == rule.range.lo || values_[parameter] == rule.range.hi) return "at limit";
    if (!rule.tie.empty()) return "tied";
    return !model_.layout->extended && parameter == model_.layout->last_term() ? "the rest" : unknown;
  }

  std::string end(int p, int first_column) const {
    const double end = fitter_.block_of(fits_, row_, first_column)[p];
    return rounded(end, std::isnan(errors_[p]) ? std::abs(end - values_[p]) : errors_[p]);
  }

  const inference::Fitter& fitter_;
  const Fits& fits_;
  std::int64_t row_;
  std::string_view key_;
  const model::Model& model_;
  std::vector<double> values_;
  std::vector<double> errors_;
};

Lines chained(std::initializer_list<Lines> parts) {
  Lines all;
  for (const Lines& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Lines headed(const std::vector<std::string>& header, const Lines& lines) {
  return lines.empty() ? lines : chained({{header}, lines});
}

Lines known(Lines figures) {
  std::erase_if(figures, [](const auto& figure) { return figure[1].empty(); });
  return figures;
}

/// What all samples have in common comes first, and once.
Lines parameters(std::span<const Row> rows, const FitOptions& options) {
  std::vector<std::string> header{"parameter", "value", "error"};
  if (options.intervals) {
    const double percent = options.level ? 100 * *options.level : 68.3;
    header.insert(header.end(), {fmt::format("{:g}% lo", percent), fmt::format("{:g}% hi", percent)});
  }
  if (options.bootstrap > 0) header.emplace_back("bootstrap error");
  Lines lines;
  for (const int p : rows.front().shown())
    if (rows.front().is_repeated(p)) lines.push_back(rows.front().parameter(p));
  for (const Row& row : rows)
    for (const int p : row.shown())
      if (!row.is_repeated(p)) lines.push_back(row.parameter(p));
  return headed(header, lines);
}

/// A line for each sample, and a column for each figure that any of them has.
Lines samples(std::span<const Row> rows, const TextColumn& keys) {
  std::vector<Lines> figures;
  Lines lines{{"sample"}};
  for (const Row& row : rows) {
    lines.push_back({text::printable(keys[std::ssize(figures)])});
    figures.push_back(chained({row.sizes(), row.tests()}));
  }
  for (std::size_t f = 0; f < figures.front().size(); ++f) {
    if (std::ranges::all_of(figures, [&](const Lines& own) { return own[f][1].empty(); })) continue;
    lines[0].push_back(figures.front()[f][0]);
    for (std::size_t row = 0; row < rows.size(); ++row) lines[row + 1].push_back(figures[row][f][1]);
  }
  return lines;
}

Lines pairs(std::span<const Row> rows, bool lists_all) {
  Lines lines;
  for (const Row& row : rows) std::ranges::move(row.pairs(lists_all), std::back_inserter(lines));
  return headed({lists_all ? "pair" : "strongly correlated", "correlation", lists_all ? "covariance" : ""},
                lines);
}

}  // namespace

std::string fit_report(const inference::Fitter& fitter, const Fits& fits, std::span<const TextColumn> keys,
                       bool lists_covariances) {
  const bool is_joint = fitter.joint() != nullptr;
  std::vector<Row> rows;
  rows.reserve(fits.size());
  for (std::int64_t row = 0; row < fits.size(); ++row)
    rows.emplace_back(fitter, fits, row, is_joint ? keys.back()[row] : "");
  const Row& first = rows.front();
  std::string text = rows[is_joint ? fits.blamed_rows.front() : 0].outcome();
  if (fits.status(0) != Status::kTooFew) text += aligned(parameters(rows, fitter.options()));
  text += is_joint ? aligned(samples(rows, keys.back())) + aligned(known(first.criteria()))
                   : aligned(known(chained({first.sizes(), first.criteria(), first.tests()})));
  return text + aligned(pairs(rows, lists_covariances));
}

}  // namespace bellfit::commands
