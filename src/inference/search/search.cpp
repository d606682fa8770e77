#include "inference/search/search.hpp"

#include "inference/run/stage.hpp"
#include "inference/search/asimov.hpp"
#include "inference/search/asymptotics.hpp"
#include "inference/search/backgrounds.hpp"
#include "inference/search/search_table.hpp"
#include "inference/search/toy_study.hpp"

namespace bellfit::inference {
namespace {

class Search {
 public:
  Search(Session& session, const SearchOptions& options, Sink& rows)
      : session_(session),
        pool_(session.pool()),
        plan_(session, options),
        fitter_(session, plan_),
        table_(session, plan_, rows) {}

  FitSummary run() {
    const auto points = static_cast<double>(plan_.signal.points());
    const Cost background = fitter_.cost_of_a_fit();
    const Cost toy =
        cost_of_a_toy(plan_, rows_of_fit(), session_.samples_per_fit(), points, points * kLimitCount);
    pool_.expect(
        static_cast<double>(session_.fit_count()) * (background.seconds + points * cost_of_a_stop().seconds +
                                                     static_cast<double>(plan_.options.toys) * toy.seconds),
        background.gpu_wait);
    timed_stage(session_.observer(), "fitting the background", [&] { fit_backgrounds(); });
    timed_stage(session_.observer(), "searching", [&] { visit_stops(); });
    if (plan_.options.toys > 0)
      timed_stage(session_.observer(), "drawing and fitting toys", [&] { run_toys(); });
    return table_.finish();
  }

 private:
  double rows_of_fit() const { return session_.events_per_group() * session_.samples_per_fit(); }

  Cost cost_of_a_stop() const {
    constexpr double kPassesOfData = 12;
    constexpr double kPassesOfAsimov = 40;
    constexpr double kRowsOfHistogram = 120;
    const model::Layout& asimov = *plan_.asimov->model().general().layout;
    const double samples = session_.samples_per_fit();
    const double rows = plan_.draws_asimov           ? static_cast<double>(kDrawnAsimovEvents) / samples
                        : plan_.layout().is_binned() ? session_.events_per_group()
                                                     : kRowsOfHistogram;
    return {.seconds =
                (has_rival_maxima(plan_) ? fitter_.cost_of_a_fit().seconds : 0) +
                samples * (kPassesOfData * seconds_to_score(plan_.layout(), session_.events_per_group(), 2) +
                           kPassesOfAsimov * seconds_to_score(asimov, rows, 2)),
            .cells = samples * rows * engine::downloaded_columns(asimov),
            .fits = samples * kLimitCount};
  }

  void fit_backgrounds() {
    Pieces pieces({0, session_.fit_count()}, pool_.budget().pays_for(fitter_.cost_of_a_fit()));
    pool_.run([&]() -> Task {
      if (pieces.done()) return {};
      return [this, fits = pieces.next()](engine::Backend& backend) -> device::Delivery {
        return [this, found = fitter_.fit(backend, fits, pool_.threads())] {
          backgrounds_.insert(backgrounds_.end(), found.begin(), found.end());
        };
      };
    });
  }

  void visit_stops() {
    const std::int64_t points = plan_.signal.points();
    const std::int64_t count = session_.fit_count() * points;
    Pieces pieces({0, count}, pool_.budget().pays_for(cost_of_a_stop()));
    pool_.run([&]() -> Task {
      if (pieces.done()) return {};
      return [this, points, count, chunk = pieces.next()](engine::Backend& backend) -> device::Delivery {
        std::vector<Stop> stops;
        stops.reserve(chunk.count);
        for (std::int64_t stop = chunk.first; stop < end_of(chunk); ++stop)
          stops.push_back({&backgrounds_[stop / points], stop % points});
        search_asymptotically(backend, session_, plan_, stops, pool_.threads());
        return [this, chunk, count, stops = std::move(stops)] {
          plan_.options.toys > 0 ? void(kept_.insert(kept_.end(), stops.begin(), stops.end()))
                                 : table_.write(stops);
          session_.observer().progress("points", end_of(chunk), count);
        };
      };
    });
  }

  void run_toys() {
    for (std::int64_t fit = 0; fit < session_.fit_count(); ++fit) {
      const std::span stops = std::span(kept_).subspan(fit * plan_.signal.points(), plan_.signal.points());
      search_with_toys(session_, plan_, stops);
      table_.write(stops);
    }
  }

  Session& session_;
  WorkerPool& pool_;
  SearchPlan plan_;
  BackgroundFitter fitter_;
  SearchTable table_;
  std::vector<Background> backgrounds_;
  std::vector<Stop> kept_;  ///< for the toys
};

}  // namespace

FitSummary search(Session& session, const SearchOptions& options, Sink& rows) {
  return Search(session, options, rows).run();
}

}  // namespace bellfit::inference
