#include "inference/scan/evaluate.hpp"

#include <algorithm>

#include "bellfit/errors.hpp"
#include "inference/run/event_spans.hpp"
#include "inference/run/stage.hpp"

namespace bellfit::inference {
namespace {

int derivative_order(const EvalOptions& options) { return options.hessian ? 2 : options.gradient ? 1 : 0; }

/// The number of columns of log L and its derivatives, with a whole square for the Hessian.
std::int64_t engine_columns(std::int64_t parameters, int order) {
  return 1 + (order >= 1 ? parameters : 0) + (order == 2 ? parameters * parameters : 0);
}

void add_to(std::span<double> sums, std::span<const double> terms) {
  std::ranges::transform(sums, terms, sums.begin(), std::plus());
}

class Evaluation {
 public:
  Evaluation(Session& session, const EvalOptions& options)
      : session_(session),
        model_(session.model()),
        free_(model_.free_parameters()),
        precision_(options.precision),
        order_(derivative_order(options)) {}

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
    return block.groups != nullptr ? 1 : session_.group_count();
  }

  Cost cost_of_a_set(const SetBlock& block) const {
    const auto groups = static_cast<double>(groups_per_set(block));
    return {
        .seconds = groups * seconds_to_score(*model_.layout, session_.events_per_group(), order_),
        .cells = groups * static_cast<double>(2 + engine_columns(model_.layout->visible_count(), order_))};
  }

  void begin(SetBlock block) {
    pieces_ = Pieces({0, block.count}, session_.pool().budget().pays_for(cost_of_a_set(block)));
    block_ = std::make_shared<const SetBlock>(std::move(block));
  }

  std::int64_t place_among_free(int parameter) const {
    return std::ranges::find(free_, model_.rules[parameter].leader) - free_.begin();
  }

  ScoredRows score(engine::Backend& backend, const SetBlock& block, engine::Range range) const {
    engine::Sets sets;
    sets.sources = sources_for(model_, [&](int parameter) {
      engine::Source source;
      source.column = block.columns[place_among_free(parameter)] + range.first;
      return source;
    });
    sets.sets = {0, range.count};
    sets.groups = {0, session_.group_count()};
    if (block.groups != nullptr) sets.group_of_set = block.groups + range.first;

    const int visible = model_.layout->visible_count();
    Matrix scores(engine_columns(visible, order_), sets.problems());
    backend.evaluate(model_.layout, sets, precision_,
                     {scores.data(), order_ >= 1 ? scores[1].data() : nullptr,
                      order_ == 2 ? scores[1 + visible].data() : nullptr});

    ScoredRows rows{{}, {}, order_ == 0 ? std::move(scores) : by_free_parameters(scores)};
    for (std::int64_t set = range.first; set < end_of(range); ++set) {
      for (std::int64_t group = 0; group < groups_per_set(block); ++group) {
        rows.sets.push_back(set);
        rows.groups.push_back(block.groups != nullptr ? block.groups[set] : group);
      }
    }
    return rows;
  }

  /// Sums the derivatives of tied parameters, and leaves out those of fixed ones.
  Matrix by_free_parameters(const Matrix& scores) const {
    const int visible = model_.layout->visible_count();
    const int count = static_cast<int>(free_.size());
    Matrix sums(1 + count + (order_ == 2 ? math::triangle(count) : 0), scores.rows());
    std::fill_n(sums.data(), sums.columns() * sums.rows(), 0.0);
    std::ranges::copy(scores[0], sums[0].begin());
    for (int p = 0; p < visible; ++p) {
      if (model_.rules[p].fixed) continue;
      const auto b = static_cast<int>(place_among_free(p));
      add_to(sums[1 + b], scores[1 + p]);
      for (int q = 0; q < visible && order_ == 2; ++q) {
        const auto a = static_cast<int>(place_among_free(q));
        if (a <= b) add_to(sums[1 + count + math::lower(b, a)], scores[1 + visible + p * visible + q]);
      }
    }
    return sums;
  }

  void deliver(const SetBlock& block, const ScoredRows& rows) {
    non_models_ += count_non_models(rows.scores[0]);
    rows_ += rows.scores.rows();
    block.take(rows);
  }

  Session& session_;
  const model::Model& model_;
  std::vector<int> free_;
  Precision precision_;
  int order_;
  std::shared_ptr<const SetBlock> block_;
  Pieces pieces_{{}, 1};
  std::int64_t rows_ = 0;
  std::int64_t non_models_ = 0;
};

}  // namespace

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
  if (!sets.groups.empty()) throw InputError("sets on a GPU each meet every group; leave out `groups`");
  const model::Model& model = session.model();
  const std::vector<int> free = model.free_parameters();
  std::vector<NamedColumn> columns{{"the span for log L", log_likelihoods, {}}};
  for (std::size_t i = 0; i < free.size(); ++i)
    columns.push_back({model.parameter_names[free[i]], sets.columns[i], {}});
  await_on_gpu(sets.location, columns);
  if (log_likelihoods.empty()) return;

  const auto source_of = [&](int parameter) {
    engine::Source source;
    source.column = sets.columns[std::ranges::find(free, parameter) - free.begin()].data();
    return source;
  };
  const engine::Sets resident{.sources = sources_for(model, source_of),
                              .memory = engine::Memory::kDevice,
                              .sets = {0, sets.count},
                              .groups = {0, session.group_count()}};
  session.pool().expect(0);
  session.pool().run_here([&](engine::Backend& backend) {
    backend.evaluate(model.layout, resident, precision, {log_likelihoods.data()});
  });
}

std::vector<engine::Source> sources_for(const model::Model& model,
                                        const std::function<engine::Source(int parameter)>& source_of) {
  std::vector<engine::Source> sources(model.layout->visible_count());
  for (std::size_t p = 0; p < sources.size(); ++p) {
    const model::Rule& rule = model.rules[p];
    if (rule.fixed) {
      sources[p].constant = *rule.fixed;
    } else {
      sources[p] = source_of(rule.leader);
    }
  }
  return sources;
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
