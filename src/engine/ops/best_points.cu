// The best points of a grid. Only those that beat the worst of the best so far are written down and sorted.

#include <algorithm>

#include "engine/ops/evaluate.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct OfferScores {
  Pairing pairing;
  const double* scores;
  Shortlist shortlist;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    shortlist.offer({scores[i], pairing.in_grid(i).point});
  }
};

}  // namespace

void Evaluator::shortlist(const ResidentSets& grid, Precision precision, const Shortlist& list) {
  if (model::is_plain_gauss(context_.layout())) return shortlist_plain_gauss(context_, grid, list);
  double* scores = results_.reserve<double>(grid.problems);
  evaluate(grid, precision, {scores});
  context_.stream.for_each(grid.problems, 2, OfferScores{grid.pairing, scores, list});
}

std::vector<GridPoint> Evaluator::best_points(const Sets& grid, std::int64_t step, Precision precision,
                                              std::int64_t most, GridPoint floor) {
  const std::int64_t room =
      math::min(grid.sets.count, math::max<std::int64_t>(math::min(most, grid.sets.count), 1 << 20));
  ResidentSets piece = make_resident(grid, step);
  std::int64_t length = model::is_plain_gauss(context_.layout()) ? std::int64_t{1} << 30 : room;
  std::vector<GridPoint> best;
  for (std::int64_t done = 0; done < grid.sets.count && most > 0;) {
    piece.problems = math::min(length, grid.sets.count - done);
    piece.pairing.sets = {grid.sets.first + done * step, piece.problems};
    const Shortlist list{floor, points_.reserve<GridPoint>(room), room, context_.fresh_counters(1)};
    shortlist(piece, precision, list);
    const std::int64_t found = download(context_.stream, list.count);
    if (found > room) {
      length = math::max(room, piece.problems / 16);
      continue;
    }
    done += piece.problems;
    if (found == 0) continue;
    context_.stream.sort_best(list.points, found, most);
    const auto before = std::ssize(best);
    best.resize(before + math::min(found, most));
    context_.stream.copy(list.points, std::ssize(best) - before, best.data() + before);
    context_.stream.wait();
    std::inplace_merge(best.begin(), best.begin() + before, best.end(),
                       [](const GridPoint& a, const GridPoint& b) { return a.beats(b); });
    best.resize(math::min<std::int64_t>(std::ssize(best), most));
    if (std::ssize(best) == most) floor = best.back();
  }
  return best;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
