#include "inference/scan/evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "bellfit/errors.hpp"
#include "inference/joint/joint_evaluate.hpp"
#include "inference/run/event_spans.hpp"
#include "inference/run/stage.hpp"

namespace bellfit::inference {
namespace {

class Evaluation {
 public:
  Evaluation(Session& session, const EvalOptions& options)
      : session_(session),
        model_(session.model()),
        layout_(
            with_share_of_constraints(model_.layout, options.shares_constraints ? session.fit_count() : 1)),
        precision_(options.precision),
        order_(derivative_order(options)) {
    if (session.samples() != nullptr) joint_.emplace(session, options.shares_constraints);
  }

  void run(const std::function<std::optional<SetBlock>()>& next) {
    // The first block stands for the table: if another follows, it is large enough to tell.
    std::optional<SetBlock> first = next();
    if (!first || session_.group_count() == 0) return;
    session_.pool().expect(cost_of_a_set(*first).seconds * static_cast<double>(first->count));
    begin(std::move(*first));
    session_.pool().run([&]() -> Task {
      while (pieces_.done()) {
        std::optional<SetBlock> block = next();
        if (!block) return {};
        begin(std::move(*block));
      }
      return [this, block = block_, sets = pieces_.next()](engine::Backend& backend) -> device::Delivery {
        return [this, block, rows = score(backend, *block, sets)] { deliver(*block, rows); };
      };
    });
    note_non_models(session_.observer(), non_models_, rows_);
  }

 private:
  std::int64_t groups_per_set(const SetBlock& block) const {
    if (block.groups == nullptr) return session_.group_count();
    return joint_ ? std::llround(session_.samples()->samples_per_fit()) : 1;
  }

  Cost cost_of_a_set(const SetBlock& block) const {
    const auto groups = static_cast<double>(groups_per_set(block));
    return {.seconds = groups * seconds_to_score(*model_.layout, session_.events_per_group(), order_),
            .cells = groups * static_cast<double>(
                                  2 + score_count(joint_ ? joint_->free_count() : model_.layout->free_count(),
                                                  order_))};
  }

  void begin(SetBlock block) {
    pieces_ = Pieces({0, block.count}, session_.pool().budget().pays_for(cost_of_a_set(block)));
    block_ = std::make_shared<const SetBlock>(std::move(block));
  }

  ScoredRows score(engine::Backend& backend, const SetBlock& block, engine::Range range) const {
    if (joint_) return joint_->score(backend, block, range, precision_, order_);
    engine::Sets sets;
    for (const double* column : block.columns) sets.sources.emplace_back().column = column + range.first;
    sets.sets = {0, range.count};
    sets.groups = {0, session_.group_count()};
    if (block.groups != nullptr) sets.group_of_set = block.groups + range.first;

    const int free = model_.layout->free_count();
    ScoredRows rows{{}, {}, Matrix(score_count(free, order_), sets.problems())};
    backend.evaluate(layout_, sets, precision_,
                     {rows.scores.data(), order_ >= 1 && free > 0 ? rows.scores[1].data() : nullptr,
                      order_ == 2 && free > 0 ? rows.scores[1 + free].data() : nullptr});
    for (std::int64_t set = range.first; set < end_of(range); ++set) {
      for (std::int64_t group = 0; group < groups_per_set(block); ++group) {
        rows.sets.push_back(set);
        rows.groups.push_back(block.groups != nullptr ? block.groups[set] : group);
      }
    }
    return rows;
  }

  void deliver(const SetBlock& block, const ScoredRows& rows) {
    non_models_ += count_non_models(rows.scores[0]);
    rows_ += rows.scores.rows();
    block.take(rows);
  }

  Session& session_;
  const model::Model& model_;
  engine::SharedLayout layout_;
  Precision precision_;
  int order_;
  std::optional<JointEvaluator> joint_;
  std::shared_ptr<const SetBlock> block_;
  Pieces pieces_{{}, 1};
  std::int64_t rows_ = 0;
  std::int64_t non_models_ = 0;
};

}  // namespace

engine::SharedLayout with_share_of_constraints(const engine::SharedLayout& layout, std::int64_t groups) {
  if (groups <= 1 || layout->constraint_count == 0) return layout;
  const auto weaker = std::make_unique<model::Layout>(*layout);
  for (model::Constraint& constraint : std::span(weaker->constraints, weaker->constraint_count))
    constraint.deviation.value *= std::sqrt(static_cast<double>(groups));  // One by group has no such value.
  return model::share_layout(*weaker, {layout->tables, layout->tables + layout->table_bytes});
}

std::vector<std::string> score_names(std::span<const std::string> free_names, const EvalOptions& options) {
  std::vector<std::string> names{"log_likelihood"};
  if (derivative_order(options) == 0) return names;
  for (const std::string& name : free_names) names.push_back("d_" + name);
  for (std::size_t b = 0; b < free_names.size() && options.hessian; ++b) {
    for (std::size_t a = 0; a <= b; ++a)
      names.push_back(fmt::format("d2_{}__{}", free_names[a], free_names[b]));
  }
  return names;
}

void evaluate(Session& session, const EvalOptions& options,
              const std::function<std::optional<SetBlock>()>& next) {
  timed_stage(session.observer(), "scoring", [&] { Evaluation(session, options).run(next); });
}

void evaluate_on_gpu(Session& session, const ParameterSets& sets, Precision precision,
                     std::span<double> log_likelihoods) {
  const std::string gpu = sets.location.name();
  if (session.pool().workers() == 0 || session.pool().first_device() != sets.location) {
    throw InputError(
        fmt::format("the sets are on {0}, but the Likelihood is not; make it with the device {0}", gpu));
  }
  if (session.samples() != nullptr)
    throw InputError("the sets of a joint fit must be in host memory; copy them there");
  if (!sets.groups.empty()) throw InputError("sets on a GPU each meet every group; leave out `groups`");
  const model::Model& model = session.model();
  const std::vector<int> free = model.free_parameters();
  std::vector<NamedColumn> columns{{"the span for log L", log_likelihoods, {}}};
  for (std::size_t i = 0; i < free.size(); ++i)
    columns.push_back({model.parameter_names[free[i]], sets.columns[i], {}});
  await_on_gpu(sets.location, columns);
  if (log_likelihoods.empty()) return;

  engine::Sets resident{.sources = {},
                        .memory = engine::Memory::kDevice,
                        .sets = {0, sets.count},
                        .groups = {0, session.group_count()}};
  for (const std::span<const double> column : sets.columns)
    resident.sources.emplace_back().column = column.data();
  session.pool().expect(0);
  session.pool().run_here([&](engine::Backend& backend) {
    backend.evaluate(model.layout, resident, precision, {log_likelihoods.data()});
  });
}

std::int64_t count_non_models(std::span<const double> log_likelihoods) {
  return std::ranges::count(log_likelihoods, -math::kInfinity);
}

void note_non_models(const Observer& observer, std::int64_t count, std::int64_t total) {
  if (count == 0) return;
  observer.note(fmt::format(
      "log_likelihood is -inf for {} of {} parameter sets, which are no model: a sigma, correlation "
      "or fraction is out of range, a density is not positive, or a value is missing",
      count, total));
}

}  // namespace bellfit::inference
