#pragma once

// What the commands share: reading DATA, and writing results.

#include <optional>
#include <string>
#include <vector>

#include "bellfit/commands.hpp"
#include "inference/run/session.hpp"
#include "select/read_events.hpp"
#include "write/writer.hpp"

namespace bellfit::commands {

/// Throws InputError if the output, or one of `other_outputs`, would replace an input or another output.
/// Empty paths are passed over. Returns what each output is to do if its reader goes away.
table::OnClosedPipe check_paths(const CommandOptions& common, std::vector<std::string> inputs,
                                std::vector<std::string> other_outputs);

/// The files that a command with these options reads.
std::vector<std::string> inputs_of(const EventSelection& data, const ModelOptions& model);

/// Reads DATA. The model's options are parsed first, so that a slip in them does not wait for a large file.
inference::Session open_session(const EventSelection& data, const ModelOptions& model,
                                inference::WorkerPool pool, inference::HostEvents host_events,
                                table::SourceRows* source = nullptr);

void append_cells(std::span<const ColumnView> views, std::vector<table::Cells>& cells);

/// Writes a result as a table, which appears with `finish`.
class TableSink final : public Sink {
 public:
  TableSink(OutputOptions options, int threads,
            table::OnClosedPipe on_closed_pipe = table::OnClosedPipe::kStop)
      : options_(std::move(options)), threads_(threads), on_closed_pipe_(on_closed_pipe) {}

  void start(const std::vector<std::string>& names) override {
    writer_.emplace(options_, names, threads_, on_closed_pipe_);
  }
  void write(std::int64_t rows, std::span<const ColumnView> columns) override;
  /// Writes the rest. The file appears only with `finish`.
  void close() { writer_->close(); }
  void finish() { writer_->finish(); }

 private:
  OutputOptions options_;
  int threads_;
  table::OnClosedPipe on_closed_pipe_;
  std::optional<table::Writer> writer_;
};

/// The file of --plot, opened before the work so that a bad path fails at once; none if the path is empty.
std::optional<table::OutputFile> open_plot(const std::string& path);
/// Throws InputError for options that no picture would use.
void check_picture(const PlotOptions& options, bool is_drawn);
/// Writes and closes it.
void write_plot(table::OutputFile& file, std::string_view svg);

/// Keeps the first rows of a result, and hands all on.
class FirstRows final : public Sink {
 public:
  FirstRows(std::int64_t count, Sink* next) : missing_(count), next_(next) {}

  const Results& rows() const { return rows_; }
  void start(const std::vector<std::string>& names) override;
  void write(std::int64_t rows, std::span<const ColumnView> columns) override;

 private:
  std::int64_t missing_;
  Sink* next_;
  Results rows_;
};

}  // namespace bellfit::commands
