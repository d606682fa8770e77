#include "commands/eval_jointly.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "bellfit/errors.hpp"
#include "commands/files.hpp"
#include "commands/group_finder.hpp"
#include "commands/kept_columns.hpp"
#include "commands/parameter_columns.hpp"
#include "inference/joint/sample_scores.hpp"
#include "inference/scan/evaluate.hpp"

namespace bellfit::commands {
namespace {

using inference::Matrix;

/// A set's rows may lie anywhere in TABLE, so all of it is read before any is scored.
class SampleTable {
 public:
  SampleTable(const EvalCommand& command, inference::Session& session)
      : command_(command),
        session_(session),
        headers_(parameter_headers(session.model(), command.map)),
        reader_(command.params, dialect_of_parameters(command.params, command.data.dialect, headers_),
                session.pool().threads(), session.observer(), {.wanted_names = headers_}) {}

  void run(const OutputOptions& output) {
    const std::vector<std::size_t> keys = find_keys();
    const ParameterColumns given =
        find_parameter_columns(session_.model(), headers_, reader_, keys, session_.observer());
    std::vector<std::string> names = inference::score_names(given.names, command_.options);
    names.insert(names.begin() + 1, "joint_log_likelihood");
    const KeptColumns kept(reader_.names(), names);
    names.insert(names.begin(), kept.names.begin(), kept.names.end());
    table::Writer writer(output, names, session_.pool().threads());

    read({given.columns, keys, /*keep_rows=*/true, places_of_factors()});
    const Matrix scores = inference::score_samples(session_, sets(), command_.options, reader_.label());
    std::int64_t first = 0;
    for (const table::Block& block : blocks_) {
      std::vector<table::Cells> cells{table::Copied{&block, kept.places}};
      for (std::int64_t column = 0; column < scores.columns(); ++column)
        cells.emplace_back(table::Numbers{scores[column].subspan(first, block.rows)});
      writer.write(block.rows, cells);
      first += block.rows;
    }
    writer.finish();
  }

 private:
  std::vector<std::size_t> find_keys() const {
    std::vector<std::size_t> columns;
    for (const std::string& name : session_.key_names()) {
      const auto column = reader_.try_find(name);
      if (!column) {
        throw InputError(
            fmt::format("{} has no column '{}'. With --split-by it needs a row for each sample, with its "
                        "keys ({}), as fit prints them",
                        reader_.label(), name, fmt::join(session_.key_names(), ", ")));
      }
      columns.push_back(*column);
    }
    return columns;
  }

  std::vector<std::size_t> places_of_factors() const {
    const std::vector<int> free = inference::free_parameters_of_rows(session_.model());
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < free.size(); ++place) {
      if (session_.model().layout->parameters[free[place]].role == model::Role::kFactor)
        places.push_back(place);
    }
    return places;
  }

  void read(const table::Request& request) {
    const GroupFinder finder(session_, command_.data.group_by.size());
    while (std::optional<table::Block> block = reader_.next(request)) {
      std::ranges::copy(finder.find(block->texts, reader_.label()), std::back_inserter(samples_));
      blocks_.push_back(std::move(*block));
    }
  }

  inference::SampleSets sets() const {
    const std::int64_t free = std::ssize(inference::free_parameters_of_rows(session_.model()));
    inference::SampleSets sets{samples_, Matrix(free, std::ssize(samples_))};
    for (std::int64_t column = 0; column < free; ++column) {
      auto next = sets.values[column].begin();
      for (const table::Block& block : blocks_) next = std::ranges::copy(block.numbers[column], next).out;
    }
    return sets;
  }

  const EvalCommand& command_;
  inference::Session& session_;
  std::vector<std::string> headers_;
  table::Reader reader_;
  std::vector<table::Block> blocks_;
  std::vector<std::int64_t> samples_;  ///< of each row
};

}  // namespace

void eval_jointly(const EvalCommand& command, inference::Session& session, const OutputOptions& output) {
  SampleTable(command, session).run(output);
}

}  // namespace bellfit::commands
