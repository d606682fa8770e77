#include "read/join_pieces.hpp"

#include <algorithm>

#include "device/parallel.hpp"
#include "read/row_splitter.hpp"

namespace bellfit::table {
namespace {

/// Leaves the text unwritten, so that the threads that copy it also share its page faults.
RowTexts room_for_rows(std::size_t rows, std::size_t bytes, const Syntax& syntax) {
  RowTexts source{syntax, std::shared_ptr<char[]>(new char[bytes + kTextPadding]), bytes,
                  std::vector<std::uint32_t>(rows)};
  std::fill_n(source.bytes.get() + bytes, kTextPadding, 0);
  return source;
}

void join_texts(std::span<const Piece> pieces, std::size_t column, TextColumn& joined) {
  for (const Piece& piece : pieces) {
    for (std::size_t row = 0; row < piece.rows(); ++row) joined.push_back(piece.texts[column][row]);
  }
}

void copy_piece(const Piece& piece, std::string_view text, std::size_t first_row, Block& block) {
  for (std::size_t column = 0; column < block.numbers.size(); ++column) {
    std::ranges::copy(piece.numbers[column], block.numbers[column].data() + first_row);
  }
  if (!block.source.bytes) return;
  std::ranges::copy(piece.row_starts, block.source.starts.data() + first_row);
  text.copy(block.source.bytes.get() + piece.begin, piece.end - piece.begin, piece.begin);
}

}  // namespace

Block join_pieces(std::span<const Piece> pieces, std::string_view text, const Syntax& syntax,
                  const Request& request, int threads) {
  Block block;
  std::vector<std::size_t> first_rows;
  for (const Piece& piece : pieces) {
    first_rows.push_back(block.rows);
    block.rows += static_cast<std::int64_t>(piece.rows());
  }
  block.numbers.resize(request.numbers.size());
  for (Column& column : block.numbers) column.resize(block.rows);
  block.texts.resize(request.texts.size());
  if (request.keep_rows) block.source = room_for_rows(block.rows, pieces.back().end, syntax);

  // The jobs that cannot be divided start first, and the other threads share the pieces meanwhile.
  const std::size_t text_columns = block.texts.size();
  device::parallel_for(text_columns + pieces.size(), pieces.size() > 1 ? threads : 1, [&](std::size_t job) {
    if (job < text_columns) return join_texts(pieces, job, block.texts[job]);
    copy_piece(pieces[job - text_columns], text, first_rows[job - text_columns], block);
  });
  return block;
}

}  // namespace bellfit::table
