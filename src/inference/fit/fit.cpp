#include "inference/fit/fit.hpp"

#include <numeric>

#include "inference/fit/bootstrap.hpp"
#include "inference/fit/fit_table.hpp"
#include "inference/fit/sweights.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/stage.hpp"
#include "options/parse_options.hpp"

namespace bellfit::inference {
namespace {

class GroupFits {
 public:
  GroupFits(Session& session, const Fitter& fitter, const FitOutputs& outputs)
      : session_(session), fitter_(fitter), outputs_(outputs), table_(fitter) {
    if (fitter.options().bootstrap != 0) bootstrap_.emplace(session, fitter);
    if (outputs.sweights != nullptr) check_sweights(session);
  }

  FitSummary run() {
    start_outputs();
    WorkerPool& pool = session_.pool();
    Cost each = fitter_.cost_of_a_fit(session_.events_per_group(), session_.samples_per_fit());
    if (bootstrap_) each += bootstrap_->cost_of_a_fit();
    if (fitter_.joint() == nullptr) pool.compile_ahead(fitter_.models().front().layout);
    pool.expect(each.seconds * static_cast<double>(session_.fit_count()), each.gpu_wait);
    Pieces pieces({0, session_.fit_count()}, pool.budget().pays_for(each));
    timed_stage(session_.observer(), "fitting", [&] {
      pool.run([&]() -> Task {
        if (pieces.done()) return {};
        return [this, fits = pieces.next()](engine::Backend& backend) { return compute(backend, fits); };
      });
    });
    return tally_.finish(session_.observer());
  }

 private:
  void start_outputs() const {
    if (outputs_.rows != nullptr) outputs_.rows->start(session_.keyed(table_.names()));
    start_by_event(outputs_.memberships, "p_");
    start_by_event(outputs_.sweights, "sw_");
  }
  void start_by_event(Sink* sink, std::string_view prefix) const {
    std::vector<std::string> names = fitter_.largest().labels;
    for (std::string& name : names) name.insert(0, prefix);
    if (sink != nullptr) sink->start(names);
  }
  static void write_by_event(Sink* sink, const Matrix& columns) {
    std::vector<ColumnView> views;
    columns.append_views(views);
    if (sink != nullptr) sink->write(columns.rows(), views);
  }

  device::Delivery compute(engine::Backend& backend, engine::Range chunk) {
    JointBatch samples;
    for (std::int64_t fit = chunk.first; fit < end_of(chunk) && fitter_.joint() != nullptr; ++fit)
      session_.add_fit(*fitter_.joint(), fit, samples);
    const engine::Range groups = session_.groups_of(chunk);
    if (chunk.first == 0) look_for_reused_sweights(backend, session_);
    std::optional<DownloadedEvents> downloaded;
    if (fitter_.options().gof && session_.began_on_gpu()) {
      downloaded.emplace(backend, *session_.model().layout, session_.starts_of(groups));
    }
    const auto events_of = [&](std::int64_t row) {
      GroupView events = downloaded ? downloaded->group(row) : session_.events_of(groups.first + row);
      events.group = groups.first + row;
      return events;
    };
    const FitJob job{groups,
                     session_.starts_of(groups),
                     events_of,
                     session_.pool().threads(),
                     session_.key_names().empty() && session_.group_count() == 1,
                     std::move(samples),
                     session_.events_in(groups)};
    Fits fits = fitter_.fit(backend, job);
    if (bootstrap_) bootstrap_->run(backend, chunk, fits);
    const bool needs_memberships = outputs_.memberships != nullptr || outputs_.sweights != nullptr;
    Matrix memberships = needs_memberships ? fitter_.memberships(backend, job, fits) : Matrix();
    Matrix sweights =
        outputs_.sweights != nullptr ? sweights_of(backend, fitter_, job, fits, memberships) : Matrix();
    return [this, groups, fits = std::move(fits), memberships = std::move(memberships),
            sweights = std::move(sweights)] {
      write_by_event(outputs_.memberships, memberships);
      write_by_event(outputs_.sweights, sweights);
      deliver(groups, fits);
    };
  }

  void deliver(engine::Range groups, const Fits& fits) {
    tally_.add(fits);
    if (outputs_.rows != nullptr) {
      std::vector<std::int64_t> numbers(groups.count);
      std::iota(numbers.begin(), numbers.end(), groups.first);
      std::vector<ColumnView> views = session_.key_views(numbers);
      table_.append_views(fits, views);
      outputs_.rows->write(fits.size(), views);
    }
    if (outputs_.inspect) outputs_.inspect(groups.first, fits);
    session_.observer().progress("fits", end_of(groups), session_.group_count());
  }

  Session& session_;
  const Fitter& fitter_;
  const FitOutputs& outputs_;
  FitTable table_;
  FitTally tally_;
  std::optional<Bootstrap> bootstrap_;
};

}  // namespace

Fitter make_fitter(const Session& session, const FitOptions& options) {
  if (session.model().layout->optional_columns != 0 && options.gof)
    session.observer().note("--gof bins only the rows that have all observed columns");
  if (session.samples() == nullptr) return {session.models(), options};
  return {session.joint_model(options::parse_derived(options)), options};
}

FitSummary fit(Session& session, const Fitter& fitter, const FitOutputs& outputs) {
  return GroupFits(session, fitter, outputs).run();
}

}  // namespace bellfit::inference
