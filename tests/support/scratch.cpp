#include "support/scratch.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "bellfit/errors.hpp"

namespace bellfit::table::test {

ScratchFolder::ScratchFolder() : root_(std::filesystem::temp_directory_path() / "bellfit-test-XXXXXX") {
  REQUIRE(::mkdtemp(root_.data()) != nullptr);
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(root_); }

std::string ScratchFolder::path(std::string_view name) const { return root_ + '/' + std::string(name); }

std::string ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string ScratchFolder::read(std::string_view name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

Strings ScratchFolder::entries() const {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(root_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

Table::Table(std::string_view text, Strings columns) {
  selection.path = folder.write("d.csv", text);
  selection.columns = std::move(columns);
}

Events Table::read(SourceRows* source) {
  notes.clear();
  Observer observer;
  observer.note = [this](std::string_view note) { notes.append(note).append("\n"); };
  return read_events(selection, threads, observer, source, options);
}

Values Table::column(std::size_t position) { return values_of(read().values.at(position)); }

void Table::check_refused(std::initializer_list<std::string_view> parts) {
  check_input_error([this] { read(); }, parts);
}

void check_input_error(const std::function<void()>& action, std::initializer_list<std::string_view> parts) {
  std::string message = "nothing was thrown";
  try {
    action();
  } catch (const InputError& error) {
    message = error.what();
  }
  for (const std::string_view part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, "no <", part, "> in: ", message);
  }
}

Values values_of(const Column& column) { return {column.begin(), column.end()}; }

Strings strings_of(const TextColumn& column) {
  Strings texts;
  for (std::size_t row = 0; row < column.size(); ++row) texts.emplace_back(column[row]);
  return texts;
}

TextColumn text_column(const Strings& texts) {
  TextColumn column;
  for (const std::string& text : texts) column.push_back(text);
  return column;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace bellfit::table::test
