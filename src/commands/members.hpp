#pragma once

#include <optional>

#include "bellfit/results.hpp"
#include "select/read_events.hpp"
#include "write/writer.hpp"

namespace bellfit::commands {

/// Takes the events' memberships or sWeights, and writes them beside the rows that the events came from. The
/// rows of several files get the columns of all of them, and then `file`.
class MembersFile final : public Sink {
 public:
  /// The reader must fill `source` before the fit starts.
  MembersFile(OutputOptions options, int threads, const table::SourceRows& source)
      : options_(std::move(options)), threads_(threads), source_(source) {}

  void start(const std::vector<std::string>& names) override;
  void write(std::int64_t rows, std::span<const ColumnView> columns) override {
    probabilities_.write(rows, columns);
  }
  /// Events are in the order of their groups, so no row can be written until all are known.
  void write_rows();
  void finish() { writer_->finish(); }

 private:
  void write_block(const table::SourceRows::File& file, const table::Block& block,
                   const std::int64_t* events);

  OutputOptions options_;
  int threads_;
  const table::SourceRows& source_;
  std::vector<std::string> copied_names_;
  bool adds_file_ = false;
  Results probabilities_;
  std::optional<table::Writer> writer_;
};

}  // namespace bellfit::commands
