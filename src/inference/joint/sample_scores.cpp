#include "inference/joint/sample_scores.hpp"

#include <fmt/format.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "inference/joint/joint_scorer.hpp"
#include "inference/run/stage.hpp"
#include "inference/scan/evaluate.hpp"

namespace bellfit::inference {
namespace {

using model::kNone;

class SampleScoring {
 public:
  SampleScoring(Session& session, const SampleSets& sets, const EvalOptions& options,
                const std::string& table)
      : session_(session),
        samples_(*session.samples()),
        joint_(session.joint_model()),
        scorer_(*joint_),
        sets_(sets),
        table_(table),
        precision_(options.precision),
        order_(derivative_order(options)),
        free_(free_parameters_of_rows(joint_->general())),
        rows_of_sample_(session.group_count()),
        scores_(Matrix::unknown(1 + score_count(static_cast<int>(free_.size()), order_),
                                std::ssize(sets.samples))) {
    for (std::int64_t row = 0; row < std::ssize(sets.samples); ++row)
      rows_of_sample_[sets.samples[row]].push_back(row);
    for (std::int64_t fit = 0; fit < samples_.fit_count(); ++fit) add_sets_of(fit);
  }

  Matrix run() && {
    const double rows = samples_.samples_per_fit();
    const Cost each{
        .seconds = rows * seconds_to_score(*joint_->general().layout, session_.events_per_group(), order_),
        .cells = rows * static_cast<double>(scores_.columns())};
    session_.pool().expect(each.seconds * static_cast<double>(all_.size()));
    Pieces pieces({0, std::ssize(all_)}, session_.pool().budget().pays_for(each));
    std::int64_t non_models = 0;
    session_.pool().run([&]() -> Task {
      if (pieces.done()) return {};
      return [&, chunk = pieces.next()](engine::Backend& backend) -> device::Delivery {
        return [&, count = score(backend, std::span(all_).subspan(chunk.first, chunk.count))] {
          non_models += count;
        };
      };
    });
    note_non_models(session_.observer(), non_models, std::ssize(all_));
    return std::move(scores_);
  }

 private:
  struct Set {
    std::int64_t fit;
    std::size_t number;
  };

  void add_sets_of(std::int64_t fit) {
    const std::int64_t first = samples_.first_samples[fit];
    for (std::int64_t sample = first; sample < samples_.first_samples[fit + 1]; ++sample) {
      if (rows_of_sample_[sample].size() == rows_of_sample_[first].size()) continue;
      throw InputError(fmt::format(
          "{} has {} rows for {} and {} for {}; a set needs one for each sample of its group", table_,
          rows_of_sample_[first].size(), describe(first), rows_of_sample_[sample].size(), describe(sample)));
    }
    for (std::size_t number = 0; number < rows_of_sample_[first].size(); ++number)
      all_.push_back({fit, number});
  }

  std::string describe(std::int64_t sample) const {
    std::string text;
    for (std::size_t key = 0; key < session_.keys().size(); ++key)
      text += fmt::format("{}{} = {}", key > 0 ? ", " : "", session_.key_names()[key],
                          session_.keys()[key][sample]);
    return text;
  }

  /// Each chunk writes rows of its own. Returns how many sets were no model.
  std::int64_t score(engine::Backend& backend, std::span<const Set> sets) {
    JointBatch batch;
    std::vector<std::int64_t> table_rows;
    for (const Set& set : sets) {
      session_.add_fit(*joint_, set.fit, batch);
      for (const std::int64_t row : batch.rows_of(batch.fit_count() - 1))
        table_rows.push_back(rows_of_sample_[batch.groups[row]][set.number]);
    }
    Matrix values = Matrix::unknown(joint_->general().layout->parameter_count, batch.row_count());
    for (std::int64_t column = 0; column < std::ssize(free_); ++column) {
      for (std::int64_t row = 0; row < batch.row_count(); ++row)
        set_variable(joint_->general(), free_[column], sets_.values[column][table_rows[row]],
                     [&](int p) -> double& { return values[p][row]; });
    }
    for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) spread_common(batch, fit, values);
    const JointScorer::Scores scores = scorer_.score(backend, batch, values, 0, precision_, order_);
    for (std::int64_t fit = 0; fit < batch.fit_count(); ++fit) {
      for (const std::int64_t row : batch.rows_of(fit)) {
        scores_[0][table_rows[row]] = scores.own[row];
        scores_[1][table_rows[row]] = scores.joint[fit];
      }
      if (order_ > 0 && std::isfinite(scores.joint[fit])) write_derivatives(batch, fit, scores, table_rows);
    }
    return count_non_models(scores.joint);
  }

  /// Gives the guests their hosts' values, and checks that the shared ones are.
  void spread_common(const JointBatch& batch, std::int64_t fit, Matrix& values) const {
    for (int a = 0; a < joint_->common_count(); ++a) {
      const int host = joint_->host_of(a);
      const auto cell = [&](std::int64_t row) -> double& {
        return values[joint_->kinds[batch.kinds[row]].common[a]][row];
      };
      const auto rows = batch.rows_of(fit);
      const auto giver = std::ranges::find_if(
          rows, [&](std::int64_t row) { return host == kNone || batch.kinds[row] == host; });
      const double value = giver != rows.end() ? cell(*giver) : math::kNaN;
      for (const std::int64_t row : rows) {
        if (host == kNone && cell(row) != value && !(std::isnan(value) && std::isnan(cell(row)))) {
          throw InputError(fmt::format(
              "{}: {} is shared, but is {} for {} and {} for {}; make them equal, or do not --share it",
              table_, joint_->general().parameter_names[joint_->general().common[a]], value,
              describe(batch.groups[*giver]), cell(row), describe(batch.groups[row])));
        }
        cell(row) = value;
      }
    }
  }

  /// A derivative by common variables alone is a sum over the samples. Any other has only one's term.
  void write_derivatives(const JointBatch& batch, std::int64_t fit, const JointScorer::Scores& scores,
                         std::span<const std::int64_t> table_rows) {
    const int common = joint_->common_count();
    std::vector<double> gradient(common);
    std::vector<double> hessian(math::triangle(common));
    for (const std::int64_t row : batch.rows_of(fit)) {
      const model::Layout& layout = *joint_->kinds[batch.kinds[row]].layout;
      for (int a = 0; a < common; ++a) {
        gradient[a] += scores.gradient(row, layout.common_variable(a));
        for (int b = 0; b <= a && order_ == 2; ++b)
          hessian[math::lower(a, b)] +=
              scores.hessian(row, layout.common_variable(a), layout.common_variable(b));
      }
    }
    const int count = static_cast<int>(free_.size());
    for (const std::int64_t row : batch.rows_of(fit)) {
      const model::Layout& layout = *joint_->kinds[batch.kinds[row]].layout;
      for (int i = 0; i < count; ++i) {
        const int first = layout.parameters[free_[i]].variable;
        const int a = layout.kinship(free_[i]).common;
        if (first == kNone) continue;
        scores_[2 + i][table_rows[row]] = a != kNone ? gradient[a] : scores.gradient(row, first);
        for (int j = 0; j <= i && order_ == 2; ++j) {
          const int second = layout.parameters[free_[j]].variable;
          const int b = layout.kinship(free_[j]).common;
          if (second == kNone) continue;
          scores_[2 + count + math::lower(i, j)][table_rows[row]] =
              a != kNone && b != kNone ? hessian[math::symmetric(a, b)] : scores.hessian(row, first, second);
        }
      }
    }
  }

  Session& session_;
  const SampleGroups& samples_;
  std::shared_ptr<const model::JointModel> joint_;
  JointScorer scorer_;
  const SampleSets& sets_;
  const std::string& table_;
  Precision precision_;
  int order_;
  std::vector<int> free_;
  std::vector<std::vector<std::int64_t>> rows_of_sample_;
  std::vector<Set> all_;
  Matrix scores_;
};

}  // namespace

std::vector<int> free_parameters_of_rows(const model::Model& general) {
  std::vector<int> free = general.free_parameters();
  std::erase_if(free, [&](int p) { return general.is_guest(p); });
  return free;
}

Matrix score_samples(Session& session, const SampleSets& sets, const EvalOptions& options,
                     const std::string& table) {
  Matrix scores;
  timed_stage(session.observer(), "scoring",
              [&] { scores = SampleScoring(session, sets, options, table).run(); });
  return scores;
}

}  // namespace bellfit::inference
