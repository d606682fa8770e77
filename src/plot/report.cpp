#include "plot/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <report_page.hpp>

#include <nlohmann/json.hpp>
#include <numeric>
#include <unordered_map>

#include "device/parallel.hpp"
#include "plot/fit_plot.hpp"
#include "text/messages.hpp"

namespace bellfit::plot {
namespace {

constexpr std::int64_t kMostPlots = 500;
/// A right model gives a lower p-value once in a thousand fits.
constexpr double kPoorFit = 1e-3;

/// In the order in which a person should look at them.
enum class Verdict { kNotConverged, kSingular, kPoor, kAtLimit, kTooFew, kSound };
constexpr std::array<std::string_view, 6> kVerdictNames{"not_converged", "singular", "ok, but a poor fit",
                                                        "at_limit",      "too_few",  "ok"};

Verdict verdict_of(Status status, double p_value) {
  constexpr std::array kByStatus{Verdict::kSound, Verdict::kAtLimit, Verdict::kSingular, Verdict::kTooFew,
                                 Verdict::kNotConverged};
  return status == Status::kOk && p_value < kPoorFit ? Verdict::kPoor : kByStatus[static_cast<int>(status)];
}

/// As JSON that cannot end the element that holds it.
std::string json_text(std::string_view text) {
  std::string safe;
  for (const char c : nlohmann::json(text::printable(text)).dump()) c == '<' ? safe += "\\u003c" : safe += c;
  return safe;
}

/// Each different text is given once.
std::string json_of_texts(std::string_view name, std::int64_t rows,
                          const std::function<std::string_view(std::int64_t)>& text_of) {
  std::unordered_map<std::string_view, std::size_t> known;
  std::vector<std::string> texts;
  std::vector<std::size_t> places(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto [entry, is_new] = known.try_emplace(text_of(row), texts.size());
    if (is_new) texts.push_back(json_text(entry->first));
    places[row] = entry->second;
  }
  return fmt::format(R"({{"name":{},"texts":[{}],"places":[{}]}})", json_text(name), fmt::join(texts, ","),
                     fmt::join(places, ","));
}

/// Six digits, and more where the error needs them.
std::string json_of_numbers(std::string_view name, std::span<const double> numbers,
                            std::span<const double> errors) {
  constexpr double kLeastDigits = 6;
  constexpr double kAllDigits = 17;
  std::string json = fmt::format(R"({{"name":{},"numbers":[)", json_text(name));
  for (std::size_t row = 0; row < numbers.size(); ++row) {
    const double number = numbers[row];
    const double error = !errors.empty() ? errors[row] : number == std::floor(number) ? 1 : math::kNaN;
    const double digits =
        std::fmin(std::fmax(4 + std::log10(std::abs(number / error)), kLeastDigits), kAllDigits);
    json += row == 0 ? "" : ",";
    json += std::isfinite(number) ? fmt::format("{:.{}g}", number, static_cast<int>(digits)) : "null";
  }
  return json + "]}";
}

class Report {
 public:
  Report(const FittedGroups& groups, const PlotOptions& options, int threads)
      : groups_(groups),
        options_(options),
        threads_(threads),
        goodness_(groups.size()),
        order_(groups.size()) {
    each(groups.size(), [&](std::int64_t row) { goodness_[row] = goodness_of(groups[row]); });
    std::iota(order_.begin(), order_.end(), 0);
    for (const std::int64_t row : order_)
      verdicts_.push_back(verdict_of(groups.status(row), goodness_[row].p_value));
    std::ranges::stable_sort(order_, {}, [&](std::int64_t row) {
      return std::pair(verdicts_[row], verdicts_[row] == Verdict::kPoor ? goodness_[row].p_value : 0);
    });
  }

  std::string page() const {
    std::string page(kReportPage);
    const auto fill = [&](std::string_view place, const std::string& text) {
      page.replace(page.find(place), place.size(), text);
    };
    fill("<!-- plots -->", fmt::format("{}", fmt::join(plots(), "")));
    fill("<!-- fits -->", fmt::format(R"(<script id="fits" type="application/json">{}</script>)", json()));
    return page;
  }

 private:
  template <class Function>
  void each(std::int64_t count, const Function& function) const {
    constexpr std::int64_t kBetweenCheckpoints = 256;
    for (inference::Pieces pieces({0, count}, kBetweenCheckpoints); !pieces.done();) {
      const engine::Range piece = pieces.next();
      device::parallel_for(piece.count, threads_,
                           [&](std::size_t i) { function(piece.first + static_cast<std::int64_t>(i)); });
      groups_.session().observer().checkpoint();
      groups_.session().observer().progress("report rows", inference::end_of(piece), count);
    }
  }

  /// A status cannot say that the model is wrong, so the report tests that even without --gof.
  static inference::GoodnessOfFit goodness_of(const FittedGroup& group) {
    const bool can_be_tested =
        is_maximum(group.status) && group.model.layout->columns <= inference::kMostGoodnessColumns;
    return can_be_tested && std::isnan(group.goodness.p_value)
               ? inference::goodness_of_fit(*group.model.layout, group.events, group.values)
               : group.goodness;
  }

  std::int64_t plot_count() const { return std::min(groups_.size(), kMostPlots); }

  std::vector<std::string> plots() const {
    PlotOptions untitled = options_;
    untitled.title.clear();
    std::vector<std::string> plots(plot_count());
    each(plot_count(), [&](std::int64_t i) {
      FittedGroup group = groups_[order_[i]];
      group.goodness = goodness_[order_[i]];
      const std::string svg = fit_plot(groups_.session().column_names(), group, untitled);
      plots[i] =
          fmt::format("<template id=\"plot-{}\">{}</template>\n", order_[i], svg.substr(svg.find("<svg")));
    });
    return plots;
  }

  std::string summary() const {
    std::vector<std::string> counts;
    for (std::size_t verdict = kVerdictNames.size(); verdict-- > 0;) {
      if (const auto count = std::ranges::count(verdicts_, static_cast<Verdict>(verdict)); count > 0)
        counts.push_back(fmt::format("{} {}", count, kVerdictNames[verdict]));
    }
    return fmt::format(
        "{}: {}. A poor fit has a p-value below {:g}. Doubtful fits come first, and {}. The arrow keys step "
        "through them.",
        text::counted(groups_.size(), groups_.noun()), fmt::join(counts, "; "), kPoorFit,
        plot_count() == groups_.size() ? "each has its plot"
                                       : fmt::format("the first {} have plots", plot_count()));
  }

  /// Those of the table, with the verdict for the status, and then the p-value.
  std::vector<std::string> columns() const {
    const Results& rows = groups_.rows();
    const std::vector<std::string>& names = rows.names();
    const std::size_t keys = groups_.session().key_names().size();
    std::vector<std::string> all;
    for (std::size_t c = 0; c < names.size(); ++c) {
      if (c == keys) {
        all.push_back(json_of_texts(names[c], rows.rows(), [&](std::int64_t row) {
          return kVerdictNames[static_cast<int>(verdicts_[row])];
        }));
        std::vector<double> p_values(goodness_.size());
        std::ranges::transform(goodness_, p_values.begin(), &inference::GoodnessOfFit::p_value);
        all.push_back(json_of_numbers("p_value", p_values, {}));
      } else if (c < keys || c + 1 == names.size()) {
        all.push_back(
            json_of_texts(names[c], rows.rows(), [&](std::int64_t row) { return rows.texts_at(c)[row]; }));
      } else if (!names[c].starts_with("cov_") && names[c] != "p_value") {
        const bool has_errors = c + 1 < names.size() && names[c + 1] == names[c] + "_err";
        all.push_back(json_of_numbers(names[c], rows.numbers_at(c),
                                      has_errors ? rows.numbers_at(c + 1) : std::span<const double>()));
      }
    }
    return all;
  }

  std::string json() const {
    const std::string title =
        options_.title.empty() ? fmt::format("Fits of {}", fmt::join(groups_.session().column_names(), ", "))
                               : options_.title;
    return fmt::format(R"({{"title":{},"summary":{},"keys":{},"doubtful":{},"order":[{}],"columns":[{}]}})",
                       json_text(title), json_text(summary()), groups_.session().key_names().size(),
                       groups_.size() - std::ranges::count(verdicts_, Verdict::kSound),
                       fmt::join(order_, ","), fmt::join(columns(), ",\n"));
  }

  const FittedGroups& groups_;
  const PlotOptions& options_;
  int threads_;
  std::vector<inference::GoodnessOfFit> goodness_;
  std::vector<Verdict> verdicts_;
  std::vector<std::int64_t> order_;  ///< of the rows, doubtful ones first
};

}  // namespace

std::string report_page(const FittedGroups& groups, const PlotOptions& options, int threads) {
  return Report(groups, options, threads).page();
}

}  // namespace bellfit::plot
