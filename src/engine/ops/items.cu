#include "engine/ops/items.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

constexpr int kFanIn = 64;

struct CountSlices {
  Items items;
  std::int64_t* counts;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    counts[i] = i == 0 ? 0 : items.slicing.slices(items.rows(items.problems.group(i - 1)));
  }
};

/// One level of a tree: the first of each kFanIn slices, `stride` apart, takes the sum of them all.
struct CombineLevel {
  Sums sums;
  std::int64_t stride;
  int threads;  ///< that share an item's entries

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const Items& items = sums.items;
    std::int64_t index = threads == 1 ? i : i / threads;
    const std::int64_t lane = i - index * threads;
    if (items.firsts == nullptr)
      index = items.index(index % items.problems.count, index / items.problems.count * stride * kFanIn);
    const Item item = items[index];
    if (!item.exists() || (item.slice & (stride * kFanIn - 1)) != 0) return;
    const std::int64_t end =
        math::min(items.slicing.slices(items.rows(item.group)), item.slice + stride * kFanIn);
    if (item.slice + stride >= end) return;
    for (std::int64_t entry = lane; entry < sums.width; entry += threads) {
      double sum = 0;
      for (std::int64_t slice = item.slice; slice < end; slice += stride)
        sum += sums.of_item(items.index(item.problem, slice))[entry];
      sums.of_item(index)[entry] = sum;
    }
  }
};

}  // namespace

bool Planner::is_ragged(Slicing slicing) const {
  return slicing.slices_at_most(events_.most_rows()) > 3 * slicing.slices_at_most(events_.mean_rows());
}

std::int64_t Planner::typical_slices(Slicing slicing) const {
  return slicing.slices_at_most(is_ragged(slicing) ? events_.mean_rows() : events_.most_rows());
}

Items Planner::plan(const Problems& problems, Slicing slicing) {
  const std::int64_t most_slices = slicing.slices_at_most(events_.most_rows());
  Items items{problems, events_.groups().starts, slicing, most_slices, problems.count * most_slices, nullptr};
  if (!is_ragged(slicing)) return items;
  auto* firsts = first_memory_.reserve<std::int64_t>(problems.count + 1);
  stream_.for_each(problems.count + 1, 5, CountSlices{items, firsts});
  stream_.running_sum(firsts, problems.count + 1);
  items.firsts = firsts;
  items.count = download(stream_, firsts + problems.count);
  return items;
}

void Planner::combine(const Sums& sums) {
  const Items& items = sums.items;
  for (std::int64_t stride = 1; stride < items.most_slices; stride *= kFanIn) {
    const std::int64_t leaders =
        items.firsts != nullptr ? items.count
                                : items.problems.count * math::divide_up(items.most_slices, stride * kFanIn);
    // Among ragged items few lead, and finding that out is most of the work.
    const int threads = items.firsts != nullptr ? math::min(sums.width, kIsGpu ? kTile : 1) : sums.width;
    stream_.for_each(leaders * threads, 30, CombineLevel{sums, stride, threads});
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
