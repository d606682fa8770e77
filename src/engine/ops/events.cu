#include "engine/ops/events.hpp"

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
  const double* rows;
  double step;
  double* kept;

  BELLFIT_DEVICE void operator()(std::int64_t i) const { kept[i] = rows[math::thinned_row(i, step)]; }
};

}  // namespace

template <class Real>
Columns<Real> EventStore::arrange(Buffer& buffer, std::int64_t size) const {
  const std::int64_t pitch = (math::divide_up(size, kPadding) + 1) * kPadding;
  Real* next = buffer.reserve<Real>(pitch * form_.stored_columns());
  const auto take = [&](std::int64_t first_zero) {
    stream_.zero(next + first_zero, pitch - first_zero);
    return (next += pitch) - pitch;
  };
  Columns<Real> columns;
  Real* zeros = form_.errors && !form_.correlations && form_.columns > 1 ? take(0) : nullptr;
  for (int a = 0; a < form_.columns; ++a) {
    columns.values[a] = take(size);
    for (int b = 0; b <= a && form_.errors; ++b) {
      columns.covariance[math::lower(a, b)] = b == a || form_.correlations ? take(size) : zeros;
    }
  }
  if (form_.weights) columns.weights = take(size);
  for (int c = 0; c < form_.covariates; ++c) columns.covariates[c] = take(size);
  return columns;
}

void EventStore::allocate(const Form& form, std::span<const std::int64_t> group_starts) {
  form_ = form;
  host_starts_.assign(group_starts.begin(), group_starts.end());
  most_rows_ = 0;
  for (std::int64_t group = 0; group < group_count(); ++group)
    most_rows_ = math::max(most_rows_, rows(group));
  columns_ = arrange<double>(column_memory_, event_count());
  floats_ = {};
  constraint_shifts_ = nullptr;
  starts_ = upload(stream_, start_memory_, host_starts_.data(), std::ssize(host_starts_));
  const std::int64_t summary_size = group_count() * model::Summary::size(form.columns);
  summaries_ = summary_memory_.reserve<double>(summary_size * (form.errors ? 2 : 1));
  error_summaries_ = summaries_ + (form.errors ? summary_size : 0);
}

void EventStore::copy_in(const EventViews& events, Range rows) {
  const auto copy = [&](const double* from, double* to) {
    stream_.copy(from + rows.first, rows.count, to + rows.first);
  };
  for (int a = 0; a < form_.columns; ++a) {
    copy(events.values[a], columns_.values[a]);
    if (form_.errors) copy(events.errors[a], columns_.covariance[math::lower(a, a)]);
    for (int b = 0; b < a && form_.correlations; ++b) {
      copy(events.correlations[math::pair_index(a, b, form_.columns)],
           columns_.covariance[math::lower(a, b)]);
    }
  }
  if (form_.weights) copy(events.weights, columns_.weights);
  for (int c = 0; c < form_.covariates; ++c) copy(events.covariates[c], columns_.covariates[c]);
  stream_.wait();
}

void EventStore::load(EventViews events) {
  allocate({static_cast<int>(events.values.size()), !events.errors.empty(), !events.correlations.empty(),
            events.weights != nullptr, static_cast<int>(events.covariates.size())},
           events.group_starts);
  const std::int64_t block = events.shrink ? (std::int64_t{4} << 20) / form_.stored_columns() : event_count();
  for (std::int64_t end = event_count(); end > 0; end -= block) {
    const std::int64_t first = math::max<std::int64_t>(end - block, 0);
    copy_in(events, {first, end - first});
    if (events.shrink) events.shrink(events, first);
  }
  if (form_.errors) stream_.for_each(event_count(), 5, MakeCovariance{columns_, form_});
}

void EventStore::download(Range events, std::int64_t count, double* columns) {
  const auto copy = [&](const double* column) {
    const double* rows = column + events.first;
    if (count < events.count) {
      auto* thinned = thinned_memory_.reserve<double>(count);
      stream_.for_each(count, 5,
                       Thin{rows, static_cast<double>(events.count) / static_cast<double>(count), thinned});
      rows = thinned;
    }
    stream_.copy(rows, count, columns);
    columns += count;
  };
  for (int c = 0; c < form_.columns; ++c) copy(columns_.values[c]);
  for (int entry = 0; entry < math::triangle(form_.columns) && form_.errors; ++entry)
    copy(columns_.covariance[entry]);
  for (int c = 0; c < form_.covariates; ++c) copy(columns_.covariates[c]);
  if (form_.weights) copy(columns_.weights);
}

double* EventStore::reserve_constraint_shifts(int constraints) {
  return constraint_shifts_ = shift_memory_.reserve<double>(group_count() * constraints);
}

const Columns<float>& EventStore::floats() {
  if (floats_.values[0] == nullptr) {
    floats_ = arrange<float>(float_memory_, event_count() + 3 * group_count());
    stream_.for_each(event_count(), 10, MakeFloats{columns_, floats_, form_, groups(), group_count()});
  }
  return floats_;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
