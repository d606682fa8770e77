#include "engine/ops/joint_roster.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// A sum over more profiles than this is taken in runs of so many, which depend on its own length alone.
constexpr std::int64_t kRun = 128;

/// The terms of a sum are consecutive. `fields` gives null for one that is left out.
struct CompanionTerms {
  Roster roster;
  Fits leads;

  BELLFIT_INLINE std::int64_t sum_of(std::int64_t member) const { return roster.lead_of_member[member]; }
  BELLFIT_INLINE Range terms_of(std::int64_t lead) const {
    return {roster.leads[lead].first_member, roster.leads[lead].size};
  }
  BELLFIT_INLINE const double* fields(std::int64_t member) const {
    return roster.is_lead(member) ? nullptr : roster.next_record(member) + roster.samples.profile_offset;
  }
  BELLFIT_INLINE double* result(std::int64_t lead) const {
    return roster.leads[lead].is_running ? leads.profile_fields(roster.slots[lead]) : nullptr;
  }
};

struct RowTerms {
  Samples samples;

  BELLFIT_INLINE std::int64_t sum_of(std::int64_t row) const { return samples.fit_of_row[row]; }
  BELLFIT_INLINE Range terms_of(std::int64_t fit) const {
    return {samples.first_rows[fit], samples.first_rows[fit + 1] - samples.first_rows[fit]};
  }
  BELLFIT_INLINE const double* fields(std::int64_t row) const {
    return samples.record(row) + samples.profile_offset;
  }
  BELLFIT_INLINE double* result(std::int64_t fit) const { return samples.total(fit); }
};

template <class Terms>
struct Summing {
  Terms terms;
  int width;
  double* runs;

  /// Each sum has one run more than its terms' numbers account for, at most.
  BELLFIT_INLINE double* run_from(std::int64_t term, std::int64_t sum) const {
    return runs + (term / kRun + sum) * width;
  }
  BELLFIT_INLINE double add_up(Range range, std::int64_t field) const {
    double sum = 0;
    for (std::int64_t term = range.first; term < range.first + range.count; ++term) {
      if (const double* fields = terms.fields(term)) sum += fields[field];
    }
    return sum;
  }
};

/// A run's terms share out its fields.
template <class Terms>
struct SumRuns : Summing<Terms> {
  BELLFIT_DEVICE void operator()(std::int64_t term) const {
    const std::int64_t sum = this->terms.sum_of(term);
    const Range all = this->terms.terms_of(sum);
    const std::int64_t place = (term - all.first) % kRun;
    if (all.count <= kRun || place >= this->width || this->terms.result(sum) == nullptr) return;
    const Range run{term - place, math::min(std::int64_t{kRun}, all.first + all.count - (term - place))};
    for (std::int64_t field = place; field < this->width; field += run.count)
      this->run_from(run.first, sum)[field] = this->add_up(run, field);
  }
};

template <class Terms>
struct FinishSums : Summing<Terms> {
  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t sum = i / this->width;
    const std::int64_t field = i % this->width;
    double* result = this->terms.result(sum);
    if (result == nullptr) return;
    const Range all = this->terms.terms_of(sum);
    double total = all.count <= kRun ? this->add_up(all, field) : 0;
    for (std::int64_t done = 0; done < all.count && all.count > kRun; done += kRun)
      total += this->run_from(all.first + done, sum)[field];
    result[field] = total;
  }
};

}  // namespace

void Registry::enrol(const JointFits& fits) {
  fits_ = &fits;
  const std::int64_t rows = std::ssize(fits.groups);
  const std::int64_t count = std::ssize(fits.leads);
  fit_of_row_.clear();
  largest_fit_ = 0;
  for (std::int64_t fit = 0; fit < count; ++fit) {
    fit_of_row_.insert(fit_of_row_.end(), size_of(fit), fit);
    largest_fit_ = math::max(largest_fit_, size_of(fit));
  }
  rows_of_kind_.assign(fits.layouts.size(), {});
  for (std::int64_t row = 0; row < rows; ++row) rows_of_kind_[fits.kinds[row]].push_back(row);

  const model::Layout& layout = *fits.layouts.front();
  Stream& stream = context_.stream;
  samples_ = {upload(stream, first_rows_, fits.first_rows.data(), count + 1),
              upload(stream, fits_of_rows_, fit_of_row_.data(), rows),
              upload(stream, groups_, fits.groups.data(), rows),
              upload(stream, kinds_, fits.kinds.data(), rows),
              Elimination::size(layout),
              Elimination::profile_offset(layout),
              row_records_.reserve<double>(rows * Elimination::size(layout)),
              totals_.reserve<double>(count * Profile::size(layout)),
              outcomes_.reserve<Samples::Outcome>(count)};
}

std::int64_t Registry::room_for(std::span<const std::int64_t> lead_rows) const {
  const std::int64_t most_members = kWorkingBytes / (2 * std::int64_t{sizeof(double)} * samples_.record_size);
  std::int64_t count = 0;
  for (std::int64_t members = 0; count < std::ssize(lead_rows) && members < most_members; ++count)
    members += size_of(fit_of(lead_rows[count]));
  return math::max<std::int64_t>(count, 1);
}

Roster Registry::enlist(std::span<const int> slots, std::span<const std::int64_t> lead_rows) {
  std::vector<Roster::Lead> leads;
  std::vector<int> lead_of_member;
  has_companions_.assign(fits_->layouts.size(), false);
  for (const std::int64_t row : lead_rows) {
    const std::int64_t fit = fit_of(row);
    leads.push_back({row, std::ssize(lead_of_member), size_of(fit)});
    lead_of_member.insert(lead_of_member.end(), size_of(fit), static_cast<int>(leads.size()) - 1);
    for (std::int64_t other = fits_->first_rows[fit]; other < fits_->first_rows[fit + 1]; ++other) {
      if (other != row) has_companions_[fits_->kinds[other]] = true;
    }
  }
  const int common = fits_->layouts.front()->joint.common_count;
  const std::int64_t members = std::ssize(lead_of_member);
  Stream& stream = context_.stream;
  return {samples_,
          std::ssize(leads),
          members,
          upload(stream, slots_, slots.data(), std::ssize(slots)),
          upload(stream, leads_, leads.data(), std::ssize(leads)),
          upload(stream, leads_of_members_, lead_of_member.data(), members),
          member_records_.reserve<double>(2 * members * samples_.record_size),
          common_values_.reserve<double>(std::ssize(leads) * common),
          common};
}

template <class Terms>
void Registry::sum(const Terms& terms, std::int64_t sums, std::int64_t count) {
  const int width = samples_.profile_size();
  const bool has_runs = largest_fit_ > kRun;
  const Summing<Terms> summing{
      terms, width, has_runs ? partial_sums_.reserve<double>((count / kRun + sums + 1) * width) : nullptr};
  if (has_runs) context_.stream.for_each_leaf(count, 2 * width, SumRuns<Terms>{summing});
  context_.stream.for_each_leaf(sums * width, 10, FinishSums<Terms>{summing});
}

void Registry::sum_companions(const Roster& roster, const Fits& leads) {
  sum(CompanionTerms{roster, leads}, roster.lead_count, roster.member_count);
}

void Registry::sum_totals() { sum(RowTerms{samples_}, std::ssize(fits_->leads), std::ssize(fits_->groups)); }

}  // namespace bellfit::engine::BELLFIT_SYSTEM
