// The results of joint fits. Each sample gets them as a fit of its own does, with its companions as a term.

#include "engine/ops/fit.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

void Fitter::fit_jointly(const JointFits& fits, double* columns) {
  joint_.climb(fits);
  part_ = model::Part::kLead;
  for (int kind = 0; kind < std::ssize(fits.layouts); ++kind) {
    const std::int64_t rows = std::ssize(joint_.registry().rows_of(kind));
    if (rows == 0) continue;
    context_.use(fits.layouts[kind]);
    conclude_samples(fits.plans[kind], kind, columns);
    columns += FitColumns(context_.layout(), fits.plans[kind]).count * rows;
  }
}

void Fitter::conclude_samples(const FitPlan& plan, int kind, double* columns) {
  const Registry& registry = joint_.registry();
  const std::span<const std::int64_t> rows = registry.rows_of(kind);
  const std::int64_t total = std::ssize(rows);
  std::vector<std::int64_t> groups(total);
  std::vector<char> speaks_for_all(total);
  for (std::int64_t i = 0; i < total; ++i) {
    groups[i] = registry.fits().groups[rows[i]];
    speaks_for_all[i] = registry.fits().leads[registry.fit_of(rows[i])] == rows[i] ? 1 : 0;
  }
  const GroupList resident(0, total, upload(context_.stream, chosen_, groups.data(), total));
  const char* speakers = upload(context_.stream, speakers_, speaks_for_all.data(), total);

  const FitColumns form(context_.layout(), plan);
  for (std::int64_t done = 0; done < total;) {
    const std::int64_t count = batch_size(plan, GroupList::of(groups).part(done, total - done));
    const Results results{form, resident.part(done, count), results_.reserve<double>(count * form.count),
                          speakers + done};
    const Fits leads = joint_.lead_at_maxima(rows.subspan(done, count));
    check_maxima(leads, /*doubts_spikes=*/false);
    conclude(plan, leads, results);
    blank_meaningless(plan, results);
    context_.stream.copy_columns(results.memory, form.count, count, columns + done, total);
    done += count;
  }
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
