#pragma once

// A pass over the events is cut into items, each a slice of one problem's group. The slices depend on the
// group's size alone and their sums are combined in a fixed order, so that a result depends neither on the
// threads nor on the rest of the batch.

#include "engine/ops/events.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Some problems. Each has a slot, where its records are.
struct Problems {
  std::int64_t count = 0;
  const int* slots = nullptr;                   ///< null if problem i has slot i
  const std::int64_t* group_of_slot = nullptr;  ///< null if slot i has group `first_group + i`
  std::int64_t first_group = 0;

  BELLFIT_INLINE std::int64_t slot(std::int64_t problem) const {
    return slots == nullptr ? problem : slots[problem];
  }
  BELLFIT_INLINE std::int64_t group(std::int64_t problem) const {
    return group_of_slot == nullptr ? first_group + slot(problem) : group_of_slot[slot(problem)];
  }
};

struct Slicing {
  std::int64_t usual_length;  ///< a multiple of kPadding
  std::int64_t most_slices;   ///< beyond which they get longer

  BELLFIT_INLINE std::int64_t length(std::int64_t rows) const {
    if (rows <= usual_length * most_slices) return usual_length;
    return math::divide_up(rows, most_slices * kPadding) * kPadding;
  }
  BELLFIT_INLINE std::int64_t slices(std::int64_t rows) const {
    return rows <= usual_length ? 1 : math::divide_up(rows, length(rows));
  }
  /// For any group of up to so many rows.
  std::int64_t slices_at_most(std::int64_t rows) const {
    return math::clamp<std::int64_t>(math::divide_up(rows, usual_length), 1, most_slices);
  }
};

struct Item {
  std::int64_t problem;
  std::int64_t slice;
  std::int64_t group;
  std::int64_t begin;  ///< event
  std::int64_t end;

  /// A group that is smaller than the largest leaves some items with nothing to do.
  BELLFIT_INLINE bool exists() const { return slice == 0 || begin < end; }
};

struct Items {
  Problems problems;
  const std::int64_t* group_starts;
  Slicing slicing;
  std::int64_t most_slices;
  std::int64_t count;
  /// Where each problem's items begin, if the groups are very unequal. Otherwise this is null, and the items
  /// are a rectangle in which the problems vary fastest, so that neighbours read the same events.
  const std::int64_t* firsts;

  BELLFIT_INLINE std::int64_t index(std::int64_t problem, std::int64_t slice) const {
    return firsts == nullptr ? slice * problems.count + problem : firsts[problem] + slice;
  }
  BELLFIT_INLINE std::int64_t rows(std::int64_t group) const {
    return group_starts[group + 1] - group_starts[group];
  }
  BELLFIT_INLINE Item operator[](std::int64_t item) const {
    std::int64_t problem = item;
    std::int64_t slice = 0;
    if (firsts != nullptr) {
      problem = owner_of(firsts, problems.count, item);
      slice = item - firsts[problem];
    } else if (item >= problems.count) {
      slice = item / problems.count;
      problem = item - slice * problems.count;
    }
    const std::int64_t group = problems.group(problem);
    const std::int64_t length = slicing.length(rows(group));
    const std::int64_t begin = group_starts[group] + slice * length;
    return {problem, slice, group, begin, math::min(begin + length, group_starts[group + 1])};
  }
};

/// `width` sums for each item. After `combine`, a problem's first item holds those of all its events.
struct Sums {
  Items items;
  int width;
  double* memory;

  BELLFIT_INLINE double* of_item(std::int64_t item) const { return memory + item * width; }
  BELLFIT_INLINE double* of_problem(std::int64_t problem) const { return of_item(items.index(problem, 0)); }
};

class Planner {
 public:
  Planner(Stream& stream, const EventStore& events) : stream_(stream), events_(events) {}

  /// Valid until the next call.
  Items plan(const Problems& problems, Slicing slicing);
  Sums reserve(const Items& items, int width) {
    return {items, width, sum_memory_.reserve<double>(items.count * width)};
  }
  void combine(const Sums& sums);
  /// Per problem, as far as that can be known without its group.
  std::int64_t typical_slices(Slicing slicing) const;
  /// The events in a typical item, for guessing its time.
  std::int64_t typical_length(Slicing slicing) const {
    return math::min(slicing.length(events_.mean_rows()), events_.mean_rows()) + kTile;
  }

 private:
  bool is_ragged(Slicing slicing) const;

  Stream& stream_;
  const EventStore& events_;
  Buffer first_memory_, sum_memory_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
