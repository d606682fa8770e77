#include <fmt/ranges.h>

#include <algorithm>

#include "commands/eval_jointly.hpp"
#include "commands/files.hpp"
#include "commands/group_finder.hpp"
#include "commands/kept_columns.hpp"
#include "commands/parameter_columns.hpp"
#include "inference/scan/evaluate.hpp"

namespace bellfit {
namespace commands {
namespace {

/// Streams TABLE through the session, and writes it out again with its scores.
class TableScorer {
 public:
  TableScorer(const EvalCommand& command, inference::Session& session)
      : command_(command),
        session_(session),
        headers_(parameter_headers(session.model(), command.map)),
        reader_(command.params, dialect_of_parameters(command.params, command.data.dialect, headers_),
                session.pool().threads(), reading_observer(), {.wanted_names = headers_}) {
    find_keys();
  }

  void run(const OutputOptions& output) {
    const ParameterColumns given =
        find_parameter_columns(session_.model(), headers_, reader_, request_.texts, session_.observer());
    request_.numbers = given.columns;
    request_.keep_rows = true;
    const std::vector<int> free = session_.model().free_parameters();
    for (std::size_t place = 0; place < free.size(); ++place) {
      if (session_.model().layout->parameters[free[place]].role == model::Role::kFactor)
        request_.may_be_infinite.push_back(place);
    }
    writer_.emplace(output, choose_columns(inference::score_names(given.names, command_.options)),
                    session_.pool().threads());
    inference::evaluate(session_, command_.options, [this] { return next_block(); });
    writer_->finish();
  }

 private:
  /// Rows of TABLE, and where they lie in the file.
  struct Rows {
    table::Block block;
    std::vector<std::int64_t> groups;
    engine::Range bytes;
    std::int64_t file_size = 0;
  };

  /// The reader runs ahead of the work, so its progress is only recorded, and reported when rows are written.
  Observer reading_observer() {
    Observer observer = session_.observer();
    observer.progress = [this](std::string_view, std::int64_t done, std::int64_t total) {
      bytes_read_ = done;
      file_size_ = total;
    };
    return observer;
  }

  void find_keys() {
    std::vector<std::string> lacking;
    for (const std::string& name : session_.key_names()) {
      if (const auto column = reader_.try_find(name)) {
        request_.texts.push_back(*column);
      } else {
        lacking.push_back(name);
      }
    }
    if (request_.texts.empty()) return;
    if (lacking.empty()) {
      finder_.emplace(session_, command_.data.group_by.size());
      return;
    }
    request_.texts.clear();
    session_.observer().note(
        fmt::format("{} has only some of the keys, so each of its rows meets every group, and the keys in "
                    "the output are the groups'. To match rows to groups, add {}",
                    reader_.label(), fmt::join(lacking, ", ")));
  }

  /// The keys unless TABLE has them, then TABLE's columns, then the scores.
  std::vector<std::string> choose_columns(const std::vector<std::string>& scores) {
    std::vector<std::string> names = finder_ ? scores : session_.keyed(scores);
    const KeptColumns kept(reader_.names(), names);
    copied_ = kept.places;
    names.insert(names.end() - std::ssize(scores), kept.names.begin(), kept.names.end());
    return names;
  }

  std::optional<inference::SetBlock> next_block() {
    const std::int64_t first_byte = bytes_read_;
    std::optional<table::Block> block = reader_.next(request_);
    if (!block) return std::nullopt;
    const auto rows = std::make_shared<Rows>(
        Rows{std::move(*block), {}, {first_byte, bytes_read_ - first_byte}, file_size_});
    inference::SetBlock sets;
    sets.count = rows->block.rows;
    for (const Column& column : rows->block.numbers) sets.columns.push_back(column.data());
    if (finder_) {
      rows->groups = finder_->find(rows->block.texts, reader_.label());
      sets.groups = rows->groups.data();
    }
    sets.take = [this, rows](const inference::ScoredRows& scored) { write(*rows, scored); };
    return sets;
  }

  void write(const Rows& rows, const inference::ScoredRows& scored) {
    std::vector<table::Cells> cells;
    if (!finder_) append_cells(session_.key_views(scored.groups), cells);
    if (!copied_.empty()) cells.emplace_back(table::Copied{&rows.block, copied_, scored.sets});
    for (std::int64_t column = 0; column < scored.scores.columns(); ++column)
      cells.emplace_back(table::Numbers{scored.scores[column]});
    writer_->write(scored.scores.rows(), cells);
    const std::int64_t done =
        rows.bytes.first + rows.bytes.count * (scored.sets.back() + 1) / rows.block.rows;
    session_.observer().progress("bytes", done, rows.file_size);
  }

  const EvalCommand& command_;
  inference::Session& session_;
  std::int64_t bytes_read_ = 0;
  std::int64_t file_size_ = 0;
  std::vector<std::string> headers_;
  table::Reader reader_;
  table::Request request_;
  std::optional<GroupFinder> finder_;  ///< if TABLE has the key columns
  std::vector<std::size_t> copied_;
  std::optional<table::Writer> writer_;
};

}  // namespace
}  // namespace commands

void run_eval(const EvalCommand& command, const CommandOptions& common) {
  std::vector<std::string> inputs = commands::inputs_of(command.data, command.model);
  inputs.push_back(command.params);
  commands::check_paths(common, inputs, {});
  // These only steer a fit. They are accepted so that one list of options serves both commands.
  ModelOptions model = command.model;
  model.limit.clear();
  model.start.clear();
  model.settings.limit.clear();
  model.settings.start.clear();
  inference::Session session = commands::open_session(command.data, model, inference::WorkerPool(common.run),
                                                      inference::HostEvents::kRelease);
  if (session.samples() != nullptr) return commands::eval_jointly(command, session, common.output);
  commands::TableScorer(command, session).run(common.output);
}

}  // namespace bellfit
