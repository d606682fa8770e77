#include "commands/members.hpp"

#include "commands/kept_columns.hpp"
#include "inference/matrix.hpp"

namespace bellfit::commands {

void MembersFile::start(const std::vector<std::string>& names) {
  probabilities_.start(names);
  KeptColumns kept(source_.names, names);
  copied_ = kept.places;
  kept.names.insert(kept.names.end(), names.begin(), names.end());
  writer_.emplace(options_, kept.names, threads_);
}

void MembersFile::write_rows() {
  const std::vector<std::string>& names = probabilities_.names();
  const std::int64_t* events = source_.event_of_row.data();
  for (const table::Block& block : source_.blocks) {
    inference::Matrix by_row(std::ssize(names), block.rows);
    std::vector<table::Cells> cells{table::Copied{&block, copied_}};
    for (std::int64_t k = 0; k < by_row.columns(); ++k) {
      const std::span<const double> by_event = probabilities_.numbers(names[k]);
      for (std::int64_t row = 0; row < block.rows; ++row)
        by_row[k][row] = events[row] < 0 ? math::kNaN : by_event[events[row]];
      cells.emplace_back(table::Numbers{by_row[k]});
    }
    writer_->write(block.rows, cells);
    events += block.rows;
  }
}

}  // namespace bellfit::commands
