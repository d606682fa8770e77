#pragma once

// The events on the device, and the views of them that functors hold.

#include <vector>

#include "engine/backend.hpp"
#include "engine/ops/system.hpp"
#include "model/bins.hpp"
#include "model/shape.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// Every column is followed by this many zeros, so that a batch of events may be read past a group's end.
inline constexpr std::int64_t kPadding = 64;

template <class Real>
struct Columns {
  Real* values[kMaxColumns] = {};
  Real* covariance[math::kMaxTriangle] = {};  ///< of the errors
  Real* weights = nullptr;
  Real* covariates[model::kMaxCovariates] = {};

  bool are_images = false;  ///< which all have the first one's values and edges

  /// What to take off a row, in a group that begins at `start`, to find its values and edges.
  BELLFIT_INLINE std::int64_t shift(std::int64_t start) const { return are_images ? start : 0; }
  /// Only for bins.
  BELLFIT_INLINE Interval bin(int column, std::int64_t row, std::int64_t start) const {
    return {covariates[model::bins::lo(column)][row - shift(start)],
            covariates[model::bins::hi(column)][row - shift(start)]};
  }
};

/// In the copy as floats each group begins at a multiple of 4, so that the GPU can read four at a time. This
/// is how far that moves it.
BELLFIT_INLINE std::int64_t float_shift(std::int64_t group, std::int64_t start) {
  return ((start + 3 * group + 3) & -4) - start;
}

struct Groups {
  const model::Layout* layout;  ///< null where no model is involved
  const std::int64_t* starts;
  double* summaries;
  double* error_summaries;
  const double* constraint_shifts;
  int shifts_of_group;
  model::Part part = model::Part::kAlone;

  BELLFIT_INLINE std::int64_t rows(std::int64_t group) const { return starts[group + 1] - starts[group]; }
  BELLFIT_INLINE model::Frame frame(std::int64_t group, math::ProblemThreads threads = {}) const {
    return frame(*layout, group, threads);
  }
  /// `structure` equals the layout's.
  BELLFIT_INLINE model::Frame frame(const model::Structure& structure, std::int64_t group,
                                    math::ProblemThreads threads = {}) const {
    return {structure,
            *layout,
            {summaries, group, structure.columns},
            {error_summaries, structure.errors ? group : 0, structure.columns},
            constraint_shifts == nullptr ? nullptr : constraint_shifts + group * shifts_of_group,
            threads,
            group,
            part};
  }
};

class EventStore {
 public:
  struct Form {
    int columns = 0;
    bool errors = false;
    bool correlations = false;
    bool weights = false;
    int covariates = 0;
    bool bins = false;
    model::bins::ImageSize image{};

    /// Errors without correlations share one column of zeros.
    int stored_columns() const {
      const int covariances = correlations ? math::triangle(columns) : columns + (columns > 1 ? 1 : 0);
      return columns + (errors ? covariances : 0) + (weights ? 1 : 0) + covariates;
    }
  };

  explicit EventStore(Stream& stream) : stream_(stream) {}

  /// Makes room for events that are yet to be written.
  void allocate(const Form& form, std::span<const std::int64_t> group_starts);
  void load(EventViews events);
  void download(Range events, std::int64_t count, double* columns);
  /// Memory for each group's Frame::constraint_shifts, which count until the next `allocate`.
  double* reserve_constraint_shifts(int constraints);
  /// The same from host memory, with equally many for each group.
  void load_constraint_shifts(std::span<const double> shifts);
  /// Both must work on one stream.
  void swap(EventStore& other);

  /// Runs `work` with other groups, which begin at these rows and are yet to be summarised.
  void with_groups(std::span<const std::int64_t> starts, const std::function<void()>& work);

  const Form& form() const { return form_; }
  const Columns<double>& columns() const { return now_.columns; }
  /// A copy with each group's origin taken off its values, made when first asked for.
  const Columns<float>& floats();
  Groups groups(const model::Layout* layout = nullptr) const {
    return {layout,
            now_.starts,
            now_.summaries,
            now_.error_summaries,
            now_.constraint_shifts,
            now_.shifts_of_group};
  }

  std::int64_t group_count() const { return std::ssize(now_.host_starts) - 1; }
  std::int64_t event_count() const { return now_.host_starts.back(); }
  std::int64_t start(std::int64_t group) const { return now_.host_starts[group]; }
  std::int64_t rows(std::int64_t group) const { return start(group + 1) - start(group); }
  std::int64_t most_rows() const { return now_.most_rows; }
  std::int64_t mean_rows() const { return event_count() / math::max<std::int64_t>(group_count(), 1); }

 private:
  /// The events, as one division into groups sees them.
  struct Grouping {
    std::vector<std::int64_t> host_starts{0};
    std::int64_t most_rows = 0;
    Columns<double> columns;
    Columns<float> floats;
    const std::int64_t* starts = nullptr;
    double* summaries = nullptr;
    double* error_summaries = nullptr;
    double* constraint_shifts = nullptr;
    int shifts_of_group = 0;
  };

  void divide(std::span<const std::int64_t> group_starts, Buffer& start_memory, Buffer& summary_memory);
  template <class Real>
  Columns<Real> arrange(Buffer& buffer, std::int64_t size) const;
  void copy_in(const EventViews& events, Range rows);

  Stream& stream_;
  Form form_;
  Grouping now_;
  Buffer column_memory_, float_memory_, start_memory_, summary_memory_, shift_memory_, thinned_memory_;
  Buffer other_start_memory_, other_summary_memory_;
};

/// The last place in `starts` that is not above `index`: the group of an event, or the problem of an item.
BELLFIT_INLINE std::int64_t owner_of(const std::int64_t* starts, std::int64_t count, std::int64_t index) {
  std::int64_t owner = 0;
  while (count > 1) {
    const std::int64_t half = count / 2;
    if (starts[owner + half] <= index) owner += half;
    count -= half;
  }
  return owner;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
