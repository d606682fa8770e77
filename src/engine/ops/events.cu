#include "engine/ops/events.hpp"

#include <algorithm>
#include <utility>

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// The columns arrive holding errors on the diagonal and correlations off it.
struct MakeCovariance {
  Columns<double> events;
  EventStore::Form form;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const auto entry = [&](int a, int b) -> double& { return events.covariance[math::lower(a, b)][i]; };
    for (int a = form.columns - 1; a >= 0; --a) {
      for (int b = 0; b < a && form.correlations; ++b) entry(a, b) *= entry(a, a) * entry(b, b);
      entry(a, a) *= entry(a, a);
    }
  }
};

struct MakeFloats {
  Columns<double> events;
  Columns<float> floats;
  EventStore::Form form;
  Groups groups;
  std::int64_t group_count;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t group = owner_of(groups.starts, group_count, i);
    const std::int64_t place = i + float_shift(group, groups.starts[group]);
    const model::Summary summary(groups.summaries, group, form.columns);
    for (int a = 0; a < form.columns; ++a) {
      floats.values[a][place] = static_cast<float>(events.values[a][i] - summary.origin(a));
      for (int b = form.correlations ? 0 : a; b <= a && form.errors; ++b) {
        floats.covariance[math::lower(a, b)][place] =
            static_cast<float>(events.covariance[math::lower(a, b)][i]);
      }
    }
    if (form.weights) floats.weights[place] = static_cast<float>(events.weights[i]);
  }
};

struct Thin {
  const double* column;
  std::int64_t first;
  double step;
  std::int64_t period;  ///< after which the column repeats, or 0
  double* kept;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t row = first + (step == 1 ? i : math::thinned_row(i, step));
    kept[i] = column[period > 0 ? row % period : row];
  }
};

}  // namespace

template <class Real>
Columns<Real> EventStore::arrange(Buffer& buffer, std::int64_t size) const {
  const auto pitch_for = [](std::int64_t rows) { return (math::divide_up(rows, kPadding) + 1) * kPadding; };
  Columns<Real> columns;
  columns.are_images = form_.image.pixels() > 0;
  const std::int64_t shared = columns.are_images ? 3 * form_.columns : 0;  // values and both edges
  Real* next = buffer.reserve<Real>(pitch_for(size) * (form_.stored_columns() - shared) +
                                    pitch_for(form_.image.pixels()) * shared);
  const auto take_rows = [&](std::int64_t rows, std::int64_t first_zero) {
    stream_.zero(next + first_zero, pitch_for(rows) - first_zero);
    return std::exchange(next, next + pitch_for(rows));
  };
  const auto take = [&](std::int64_t first_zero) { return take_rows(size, first_zero); };
  const auto take_places = [&] {
    return columns.are_images ? take_rows(form_.image.pixels(), form_.image.pixels()) : take(size);
  };
  Real* zeros = form_.errors && !form_.correlations && form_.columns > 1 ? take(0) : nullptr;
  for (int a = 0; a < form_.columns; ++a) {
    columns.values[a] = take_places();
    for (int b = 0; b <= a && form_.errors; ++b) {
      columns.covariance[math::lower(a, b)] = b == a || form_.correlations ? take(size) : zeros;
    }
  }
  if (form_.weights) columns.weights = take(size);
  for (int c = 0; c < form_.covariates; ++c)
    columns.covariates[c] = c < model::bins::variance(form_.columns) ? take_places() : take(size);
  return columns;
}

void EventStore::divide(std::span<const std::int64_t> group_starts, Buffer& start_memory,
                        Buffer& summary_memory) {
  now_ = {};
  now_.host_starts.assign(group_starts.begin(), group_starts.end());
  const std::int64_t first = group_starts.front();
  std::int64_t previous = 0;
  std::int64_t most_rows = 0;
  for (std::int64_t& start : now_.host_starts) {
    start -= first;
    most_rows = math::max(most_rows, start - std::exchange(previous, start));
  }
  now_.most_rows = most_rows;
  now_.starts = upload(stream_, start_memory, now_.host_starts.data(), std::ssize(now_.host_starts));
  const std::int64_t summary_size = group_count() * model::Summary::size(form_.columns);
  now_.summaries = summary_memory.reserve<double>(summary_size * (form_.errors ? 2 : 1));
  now_.error_summaries = now_.summaries + (form_.errors ? summary_size : 0);
}

void EventStore::allocate(const Form& form, std::span<const std::int64_t> group_starts) {
  form_ = form;
  divide(group_starts, start_memory_, summary_memory_);
  now_.columns = arrange<double>(column_memory_, event_count());
}

void EventStore::with_groups(std::span<const std::int64_t> starts, const std::function<void()>& work) {
  Grouping usual = std::move(now_);
  try {
    divide(starts, other_start_memory_, other_summary_memory_);
    Columns<double>& moved = now_.columns = usual.columns;
    const auto move_on = [&](double*& column) { column += column != nullptr ? starts.front() : 0; };
    std::ranges::for_each(moved.values, move_on);
    std::ranges::for_each(moved.covariance, move_on);
    std::ranges::for_each(moved.covariates, move_on);
    move_on(moved.weights);
    work();
  } catch (...) {
    now_ = std::move(usual);
    throw;
  }
  now_ = std::move(usual);
}

void EventStore::copy_in(const EventViews& events, Range rows) {
  const auto copy = [&](const double* from, double* to) {
    stream_.copy(from + rows.first, rows.count, to + rows.first);
  };
  for (int a = 0; a < form_.columns; ++a) {
    copy(events.values[a], now_.columns.values[a]);
    if (form_.errors) copy(events.errors[a], now_.columns.covariance[math::lower(a, a)]);
    for (int b = 0; b < a && form_.correlations; ++b) {
      copy(events.correlations[math::pair_index(a, b, form_.columns)],
           now_.columns.covariance[math::lower(a, b)]);
    }
  }
  if (form_.weights) copy(events.weights, now_.columns.weights);
  for (int c = 0; c < form_.covariates; ++c) copy(events.covariates[c], now_.columns.covariates[c]);
  stream_.wait();
}

void EventStore::load(EventViews events) {
  allocate({static_cast<int>(events.values.size()), !events.errors.empty(), !events.correlations.empty(),
            events.weights != nullptr, static_cast<int>(events.covariates.size()), events.are_bins},
           events.group_starts);
  const std::int64_t block = events.shrink ? (std::int64_t{4} << 20) / form_.stored_columns() : event_count();
  for (std::int64_t end = event_count(); end > 0; end -= block) {
    const std::int64_t first = math::max<std::int64_t>(end - block, 0);
    copy_in(events, {first, end - first});
    if (events.shrink) events.shrink(events, first);
  }
  if (form_.errors) stream_.for_each(event_count(), 5, MakeCovariance{now_.columns, form_});
  load_constraint_shifts(events.constraint_shifts);
}

void EventStore::load_constraint_shifts(std::span<const double> shifts) {
  if (shifts.empty()) return;
  stream_.copy(shifts.data(), std::ssize(shifts),
               reserve_constraint_shifts(static_cast<int>(std::ssize(shifts) / group_count())));
}

void EventStore::swap(EventStore& other) {
  std::swap(form_, other.form_);
  std::swap(now_, other.now_);
  for (const auto memory :
       {&EventStore::column_memory_, &EventStore::float_memory_, &EventStore::start_memory_,
        &EventStore::summary_memory_, &EventStore::shift_memory_})
    (this->*memory).swap(other.*memory);
}

void EventStore::download(Range events, std::int64_t count, double* columns) {
  const auto copy = [&](const double* column, std::int64_t period = 0) {
    if (count < events.count || period > 0) {
      auto* thinned = thinned_memory_.reserve<double>(count);
      stream_.for_each(count, 5,
                       Thin{column, events.first,
                            static_cast<double>(events.count) / static_cast<double>(count), period, thinned});
      stream_.copy(thinned, count, columns);
    } else {
      stream_.copy(column + events.first, count, columns);
    }
    columns += count;
  };
  for (int c = 0; c < form_.columns; ++c) copy(now_.columns.values[c], form_.image.pixels());
  for (int entry = 0; entry < math::triangle(form_.columns) && form_.errors; ++entry)
    copy(now_.columns.covariance[entry]);
  for (int c = 0; c < form_.covariates; ++c)
    copy(now_.columns.covariates[c], c < model::bins::variance(form_.columns) ? form_.image.pixels() : 0);
  if (form_.weights) copy(now_.columns.weights);
}

double* EventStore::reserve_constraint_shifts(int constraints) {
  now_.shifts_of_group = constraints;
  return now_.constraint_shifts = shift_memory_.reserve<double>(group_count() * constraints);
}

const Columns<float>& EventStore::floats() {
  if (now_.floats.values[0] == nullptr) {
    now_.floats = arrange<float>(float_memory_, event_count() + 3 * group_count());
    stream_.for_each(event_count(), 10,
                     MakeFloats{now_.columns, now_.floats, form_, groups(), group_count()});
  }
  return now_.floats;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
