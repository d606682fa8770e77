#include "commands/members.hpp"

#include "commands/kept_columns.hpp"
#include "inference/run/matrix.hpp"
#include "text/option_text.hpp"

namespace bellfit::commands {
namespace {

/// For each of `names`, its place in the header or kAbsentColumn. Exact matches go first, and no column
/// serves twice, so that names which repeat are matched in order.
std::vector<std::size_t> places_in(std::span<const std::string> header, std::span<const std::string> names) {
  std::vector<std::size_t> places(names.size(), table::kAbsentColumn);
  std::vector<bool> is_taken(header.size());
  for (const bool is_exact : {true, false}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      for (std::size_t column = 0; column < header.size() && places[i] == table::kAbsentColumn; ++column) {
        if (is_taken[column] ||
            !(is_exact ? header[column] == names[i] : text::equal_ignoring_case(header[column], names[i])))
          continue;
        places[i] = column;
        is_taken[column] = true;
      }
    }
  }
  return places;
}

std::vector<std::string> all_names(const table::SourceRows& source) {
  std::vector<std::string> names;
  for (const table::SourceRows::File& file : source.files) {
    const std::vector<std::size_t> places = places_in(names, file.names);
    for (std::size_t column = 0; column < places.size(); ++column) {
      if (places[column] == table::kAbsentColumn) names.push_back(file.names[column]);
    }
  }
  return names;
}

}  // namespace

void MembersFile::start(const std::vector<std::string>& names) {
  probabilities_.start(names);
  std::vector<std::string> header = copied_names_ = KeptColumns(all_names(source_), names).names;
  adds_file_ = source_.files.size() > 1 && std::ranges::count(header, "file") == 0;
  if (adds_file_) header.emplace_back("file");
  header.insert(header.end(), names.begin(), names.end());
  writer_.emplace(options_, header, threads_, table::OnClosedPipe::kDiscard);
}

void MembersFile::write_rows() {
  const std::int64_t* events = source_.event_of_row.data();
  for (const table::SourceRows::File& file : source_.files) {
    for (const table::Block& block : file.blocks) {
      write_block(file, block, events);
      events += block.rows;
    }
  }
  writer_->close();
}

void MembersFile::write_block(const table::SourceRows::File& file, const table::Block& block,
                              const std::int64_t* events) {
  std::vector<table::Cells> cells{table::Copied{&block, places_in(file.names, copied_names_)}};
  TextColumn path;
  path.push_back(file.path);
  const std::vector<std::int64_t> always_first(adds_file_ ? block.rows : 0);
  if (adds_file_) cells.emplace_back(table::Texts{&path, always_first});
  const std::vector<std::string>& names = probabilities_.names();
  inference::Matrix by_row(std::ssize(names), block.rows);
  for (std::int64_t k = 0; k < by_row.columns(); ++k) {
    const std::span<const double> by_event = probabilities_.numbers(names[k]);
    for (std::int64_t row = 0; row < block.rows; ++row)
      by_row[k][row] = events[row] < 0 ? math::kNaN : by_event[events[row]];
    cells.emplace_back(table::Numbers{by_row[k]});
  }
  writer_->write(block.rows, cells);
}

}  // namespace bellfit::commands
