// A libFuzzer target for the reader, the writer, expressions and models, which scripts/fuzz builds and runs.
// An input is a line of options such as "cx|gname|wx<3", each a letter and its text, and then the table.
// In an option, ~ stands for |.

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

#include "bellfit/errors.hpp"
#include "model/model.hpp"
#include "model/parameter_map.hpp"
#include "options/parse_options.hpp"
#include "select/read_events.hpp"
#include "text/messages.hpp"
#include "text/option_text.hpp"
#include "write/writer.hpp"

namespace bellfit::table {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(::memfd_create("table", 0)) {
    require(::write(file_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  }
  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

void apply_option(char letter, const std::string& value, EventSelection& selection) {
  if (letter == 'c') selection.columns.push_back(value);
  if (letter == 'i') selection.windows.push_back(value);
  if (letter == 'w') selection.where.push_back(value);
  if (letter == 'D') selection.define.push_back(value);
  if (letter == 'X') selection.exclude.push_back(value);
  if (letter == 'g') selection.group_by.push_back(value);
  if (letter == 'b' && selection.bin_by.size() < 3) selection.bin_by.push_back(value);  // more is only slow
  if (letter == 'e') selection.errors.push_back(value);
  if (letter == 'r') selection.correlations.push_back(value);
  if (letter == 'k') selection.counts = value;
  if (letter == 'm') selection.weights = value;
  if (letter == 's') selection.dialect.separator = value[0];
  if (letter == 'd') selection.dialect.decimal = value[0];
  if (letter == 'n') selection.dialect.header = false;
  if (letter == 't') selection.dialect.raw_text = true;
  if (letter == 'x') selection.dialect.missing.push_back(value);
  if (letter == 'T') selection.dialect.table = value;
  if (letter == 'f') selection.further_paths = {selection.path};
}

void apply_model_option(char letter, const std::string& value, ModelOptions& model, FitOptions& fit) {
  if (letter == 'M') model.model = value;
  if (letter == 'E') model.extended = true;
  if (letter == 'P') model.parameter.push_back(value);
  if (letter == 'Y') model.tie.push_back(value);
  if (letter == 'L') model.limit.push_back(value);
  if (letter == 'V') fit.derive.push_back(value);
  if (value.find("=@") != std::string::npos) return;  // which would name any file on the machine
  if (letter == 'F') model.fix.push_back(value);
  if (letter == 'S') model.start.push_back(value);
  if (letter == 'C') model.constrain.push_back(value);
}

/// A model that is accepted must have a program that runs.
void make_models(const ModelOptions& options, const FitOptions& fit) {
  try {
    const model::Observables observables{{"x"}, {{0, 10}}, false, false, Weighting::kNone, {{"x", {4, 5}}}};
    const std::vector<model::Model> models = model::make_models(options::parse_model(options), observables);
    const model::Model model =
        model::with_derived(models.front(), options::parse_derived(fit), models.back());
    std::vector<double> set(model.layout->parameter_count, 0.5);
    const model::GroupFacts facts;
    model::HostMap(*model.layout).run(model::Program::kDerived, math::Vector(set.data()), &facts);
  } catch (const InputError&) {
    return;  // a refusal is a proper answer
  }
}

void write_in_each_format(const SourceRows::File& source) {
  std::vector<std::size_t> columns;
  while (columns.size() < source.names.size()) columns.push_back(columns.size());
  for (const Format format : {Format::kCsv, Format::kTable, Format::kJson}) {
    Writer writer({"/dev/null", format}, source.names, 1);
    for (const Block& block : source.blocks) writer.write(block.rows, {{Copied{&block, columns}}});
    writer.finish();
  }
}

/// Each number must be what the general conversion makes of its cell.
void check_numbers(const EventSelection& selection, const ReaderOptions& options) {
  Reader reader(selection.path, selection.dialect, 1, {}, options);
  while (const auto block = reader.next({.numbers = {0}, .texts = {0}})) {
    for (std::int64_t row = 0; row < block->rows; ++row) {
      const auto expected = cell_number(block->texts[0][row], reader.layout().syntax.decimal);
      require(expected ? *expected == block->numbers[0][row] : std::isnan(block->numbers[0][row]));
    }
  }
}

/// The events as bytes, or nothing if the table is refused.
std::optional<std::string> outcome(const EventSelection& selection, const ReaderOptions& options) {
  try {
    SourceRows source;
    const Events events = read_events(selection, 1, {}, &source, options);
    write_in_each_format(source.files.back());
    std::string bytes;
    for (const Column& column : events.values) {
      bytes.append(reinterpret_cast<const char*>(column.data()), column.size() * sizeof(double));
    }
    for (const std::int64_t start : events.group_starts) bytes += std::to_string(start) + ' ';
    return bytes;
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    const bool has_lines = dynamic_cast<const ExpressionError*>(&error) != nullptr;
    require(std::ranges::none_of(message,
                                 [&](char c) { return c >= 0 && c < ' ' && !(has_lines && c == '\n'); }));
    return std::nullopt;
  }
}

void run(std::string_view input) {
  const std::size_t line_end = std::min(input.find('\n'), input.size());
  const MemoryFile file(input.substr(std::min(line_end + 1, input.size())));
  EventSelection selection;
  selection.path = file.path();
  ModelOptions model;
  FitOptions fit;
  for (const std::string_view option : text::split(input.substr(0, line_end), '|')) {
    if (option.empty()) continue;
    std::string value(option.substr(1));
    std::ranges::replace(value, '~', '|');
    apply_option(option[0], value, selection);
    apply_model_option(option[0], value, model, fit);
  }
  make_models(model, fit);
  const ReaderOptions whole{{}, /*block_bytes=*/256, /*piece_bytes=*/256};
  const ReaderOptions in_pieces{{}, whole.block_bytes, /*piece_bytes=*/1 + input.size() % 16};
  require(outcome(selection, whole) == outcome(selection, in_pieces));
  try {
    check_numbers(selection, in_pieces);
  } catch (const InputError&) {
    return;  // a refusal is a proper answer
  }
}

}  // namespace
}  // namespace bellfit::table

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  bellfit::table::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
