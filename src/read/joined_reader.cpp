#include "read/joined_reader.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>

#include "bellfit/errors.hpp"
#include "read/descriptor.hpp"
#include "read/faults.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"

namespace bellfit::table {
namespace {

constexpr std::string_view kFileName = "@file";

/// A slip in the last name must not wait for all the other files to be read.
void check_files(std::span<const std::string> paths, const Observer& observer) {
  std::map<std::pair<dev_t, ino_t>, std::string> seen;
  for (const std::string& path : paths) {
    if (path == "-") continue;
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0)
      throw InputError(fmt::format("cannot open {}: {}", text::printable(path), last_system_error()));
    const auto [earlier, is_new] = seen.try_emplace({status.st_dev, status.st_ino}, path);
    if (!is_new) {
      observer.note(fmt::format("{} is the same file as {}, so its rows count twice", text::printable(path),
                                text::printable(earlier->second)));
    }
  }
}

}  // namespace

JoinedReader::JoinedReader(std::vector<std::string> paths, TableDialect dialect, int threads,
                           Observer observer, ReaderOptions options)
    : paths_(std::move(paths)),
      dialect_(std::move(dialect)),
      threads_(threads),
      observer_(std::move(observer)),
      options_(std::move(options)) {
  if (!options_.table) check_files(paths_, observer_);
  open();
  first_layout_ = file_->layout();
  label_ = first_label_ = file_->label();
  if (paths_.size() > 1) label_ += " and " + text::counted(std::ssize(paths_) - 1, "more file");
}

void JoinedReader::open() {
  file_request_.reset();
  file_.emplace(paths_[files_opened_++], dialect_, threads_, observer_, options_);
  has_named_tables_ |= file_->pieces().has_named_tables();
  if (files_opened_ == paths_.size() && !has_named_tables_ && !dialect_.table.empty() &&
      dialect_.table != "1") {
    throw InputError(fmt::format("--table {}: {} holds one table, which has no name; leave the option out",
                                 dialect_.table, file_->label()));
  }
}

void JoinedReader::note_other_unit(std::size_t column) const {
  const std::vector<std::string>& first = first_layout_.units;
  const std::vector<std::string>& own = file_->layout().units;
  if (column >= first.size() || place_in_file(column) >= own.size() ||
      first[column] == own[place_in_file(column)])
    return;
  observer_.note(fmt::format("{} is in {} in {}, but in {} in {}; the numbers are taken as they stand",
                             describe(column), text::excerpt(first[column]), first_label_,
                             text::excerpt(own[place_in_file(column)]), file_->label()));
}

bool JoinedReader::next_file() {
  if (files_opened_ == paths_.size()) return false;
  open();
  return true;
}

std::optional<std::size_t> JoinedReader::try_find(std::string_view name) const {
  const auto column = try_find_column(name, first_layout_, first_label_);
  return !column && text::equal_ignoring_case(without_padding(name), kFileName) ? kFileColumn : column;
}

std::string JoinedReader::describe(std::size_t column) const {
  return column == kFileColumn ? fmt::format("column {}", kFileName) : describe_column(first_layout_, column);
}

std::size_t JoinedReader::place_in_file(std::size_t column) const {
  if (column == kFileColumn || file_->names() == names()) return column;
  return file_->find(!first_layout_.has_names() ? fmt::format("@{}", column + 1) : names()[column]);
}

std::span<const Piece> JoinedReader::next_pieces(const Request& request) {
  const bool is_first_block = !file_request_;
  if (is_first_block) {
    if (std::ranges::count(request.numbers, kFileColumn) > 0)
      throw InputError("@file holds the files' names, which are no numbers; use it in --group-by or --where");
    file_request_ = request;
    for (const std::size_t column : request.numbers) note_other_unit(column);
    for (std::size_t& column : file_request_->numbers) column = place_in_file(column);
    for (std::size_t& column : file_request_->texts) column = place_in_file(column);
  }
  const std::span<const Piece> pieces = file_->pieces().next_pieces(*file_request_);
  if (is_first_block && pieces.empty() && paths_.size() > 1) observer_.note(file_->label() + " has no rows");
  return pieces;
}

}  // namespace bellfit::table
