#pragma once

#include <span>
#include <string_view>

#include "read/block.hpp"
#include "read/piece.hpp"

namespace bellfit::table {

/// Copies consecutive pieces of `text`, at least one, into a block.
Block join_pieces(std::span<const Piece> pieces, std::string_view text, const Syntax& syntax,
                  const Request& request, int threads);

}  // namespace bellfit::table
