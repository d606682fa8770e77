#pragma once

// Who takes part in a batch of joint fits, as functors see it. A row is a sample of a fit. A member is a row
// in the service of one lead; many leads may work on one fit, as the searches for its intervals do.

#include "engine/ops/minimise.hpp"
#include "optimise/elimination.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

using optimise::Elimination;
using optimise::Profile;

/// JointFits on the device, with what is known of each.
struct Samples {
  struct Outcome {
    Status status;
    int iterations;
  };

  const std::int64_t* first_rows;
  const std::int64_t* fit_of_row;
  const std::int64_t* groups;
  const int* kinds;
  int record_size;     ///< of an Elimination
  int profile_offset;  ///< in it
  double* records;     ///< by row: at first its start, and at last its state at the fit's maximum
  double* totals;      ///< by fit: the Profile of all its rows
  Outcome* outcomes;   ///< by fit

  BELLFIT_INLINE int profile_size() const { return record_size - profile_offset; }
  BELLFIT_INLINE double* record(std::int64_t row) const { return records + row * record_size; }
  BELLFIT_INLINE double* total(std::int64_t fit) const { return totals + fit * profile_size(); }
};

/// Some leads and their members, which are all the rows of each one's fit.
struct Roster {
  struct Lead {
    std::int64_t row;
    std::int64_t first_member;
    std::int64_t size;
    int side = model::kNone;  ///< which of its members' two records belong to its point, if it has one
    bool is_running = false;

    BELLFIT_INLINE int trial_side() const { return side == 0 ? 1 : 0; }
  };

  Samples samples;
  std::int64_t lead_count;
  std::int64_t member_count;
  const int* slots;  ///< by lead
  Lead* leads;
  const int* lead_of_member;
  double* records;        ///< [member][side]
  double* common_values;  ///< [lead][common variable], at its trial
  int common_count;
  bool is_climb = false;  ///< so that each row is a member only once

  BELLFIT_INLINE Lead& lead_of(std::int64_t member) const { return leads[lead_of_member[member]]; }
  BELLFIT_INLINE std::int64_t row(std::int64_t member) const {
    const Lead& lead = lead_of(member);
    return samples.first_rows[samples.fit_of_row[lead.row]] + (member - lead.first_member);
  }
  BELLFIT_INLINE bool is_lead(std::int64_t member) const { return row(member) == lead_of(member).row; }
  BELLFIT_INLINE double* record(std::int64_t member, int side) const {
    return records + (2 * member + side) * samples.record_size;
  }
  /// What a member starts from, and where it leaves its result. A lead itself keeps only its row's record.
  BELLFIT_INLINE double* last_record(std::int64_t member) const {
    const int side = lead_of(member).side;
    return side == model::kNone || is_lead(member) ? samples.record(row(member)) : record(member, side);
  }
  BELLFIT_INLINE double* next_record(std::int64_t member) const {
    return is_lead(member) ? samples.record(row(member)) : record(member, lead_of(member).trial_side());
  }
  BELLFIT_INLINE double* values_of(std::int64_t lead) const { return common_values + lead * common_count; }
};

/// Puts those on the device, and adds up their profiles.
class Registry {
 public:
  explicit Registry(Context& context) : context_(context) {}

  /// The fits must outlive their use here. The rows' records are left unwritten.
  void enrol(const JointFits& fits);
  const JointFits& fits() const { return *fits_; }
  const Samples& samples() const { return samples_; }
  std::int64_t fit_of(std::int64_t row) const { return fit_of_row_[row]; }
  const std::vector<std::int64_t>& rows_of(int kind) const { return rows_of_kind_[kind]; }

  /// How many of the first of these leads one roster should take; at least one.
  std::int64_t room_for(std::span<const std::int64_t> lead_rows) const;
  /// Earlier rosters are lost.
  Roster enlist(std::span<const int> slots, std::span<const std::int64_t> lead_rows);
  /// Whether the last roster has a companion of that kind.
  bool has_companions(int kind) const { return has_companions_[kind]; }

  /// Gives each running lead the sum of its companions' profiles at its trial.
  void sum_companions(const Roster& roster, const Fits& leads);
  void sum_totals();

 private:
  std::int64_t size_of(std::int64_t fit) const { return fits_->first_rows[fit + 1] - fits_->first_rows[fit]; }
  template <class Terms>
  void sum(const Terms& terms, std::int64_t sums, std::int64_t count);

  Context& context_;
  const JointFits* fits_ = nullptr;
  Samples samples_{};
  std::vector<std::int64_t> fit_of_row_;
  std::vector<std::vector<std::int64_t>> rows_of_kind_;
  std::vector<bool> has_companions_;
  std::int64_t largest_fit_ = 0;
  Buffer first_rows_, fits_of_rows_, groups_, kinds_, row_records_, totals_, outcomes_;
  Buffer slots_, leads_, leads_of_members_, member_records_, common_values_, partial_sums_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
