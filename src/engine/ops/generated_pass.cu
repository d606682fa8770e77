#include "engine/ops/generated_pass.hpp"

#include <algorithm>

#include "model/kernels/kernel_text.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::KernelArguments;

struct ListJobs : Pass {
  Sums sums;
  KernelArguments::Job* jobs;
  std::int64_t* failed;

  BELLFIT_DEVICE void operator()(std::int64_t index) const {
    const Item item = sums.items[index];
    const bool is_wanted = item.exists() && is_model(item.problem);
    const bool is_left = is_wanted && needs_tiles(constants(item.problem));
    const math::Vector set = parameters(item.problem);
    jobs[index] = {item.begin,
                   item.end,
                   events.shift(groups.starts[item.group]),
                   is_wanted && !is_left ? constants(item.problem).first : nullptr,
                   set.first,
                   set.stride};
    if (!is_left) return;
    *sums.of_item(index) = math::kNaN;
    raise_flag(failed);
  }

  /// See model::TracedPass.
  BELLFIT_DEVICE bool needs_tiles(math::Vector own) const {
    const model::Layout& layout = *groups.layout;
    if (layout.has_formula_shapes() || model::route_of(own) != model::Route::kCareful) return false;
    bool needs = layout.errors;
    for (int k = 0; k < layout.component_count; ++k) needs |= model::is_absent(layout.components[k], own);
    return needs;
  }
};

struct ListSets : Pass {
  KernelArguments::SetJob* jobs;

  BELLFIT_DEVICE void operator()(std::int64_t problem) const {
    const math::Vector set = parameters(problem);
    const model::Summary summary = groups.frame(problems.group(problem)).events;
    jobs[problem] = {set.first, set.stride, is_model(problem) ? constants(problem).first : nullptr,
                     &summary.lo(0), &summary.hi(0)};
  }
};

void launch(Context& context, const RunTimeKernel& kernel, int threads_of_job, KernelArguments arguments) {
  constexpr int kThreads = KernelArguments::kThreadsInBlock;
  context.stream.run(kernel, math::divide_up(arguments.job_count * threads_of_job, kThreads), kThreads,
                     &arguments);
}

}  // namespace

/// A joint fit goes back and forth between its layouts. Those that differ only in their numbers have the same
/// text.
GeneratedPasses::Kernels GeneratedPasses::kernels_for(Context& context, const Pass& pass) {
  if (!kIsGpu || context.is_small_job || pass.problems.count == 0 ||
      pass.memberships.probabilities != nullptr)
    return {};
  std::vector<Entry>& entries = entries_[static_cast<int>(pass.order)];
  const model::bins::ImageSize image = context.events.form().image;
  for (const Entry& entry : entries) {
    if (entry.layout.lock() == context.shared_layout() && entry.image == image) return entry.kernels;
  }
  Entry made{context.shared_layout(), image,
             model::kernel_text(context.layout(), pass.order, image).value_or("")};
  const auto load = [&](const char* name) {
    return made.text.find(name) != std::string::npos ? RunTimeKernel::of(made.text, name) : nullptr;
  };
  const auto same = std::ranges::find(entries, made.text, &Entry::text);
  made.kernels = same != entries.end()
                     ? same->kernels
                     : Kernels{load(KernelArguments::kName), load(KernelArguments::kNameOfSets),
                               load(KernelArguments::kNameOfIntegrals)};
  std::erase_if(entries, [](const Entry& entry) { return entry.layout.expired(); });
  return entries.emplace_back(std::move(made)).kernels;
}

/// Each kernel lists them anew, since an integral that fails leaves its set no model.
KernelArguments GeneratedPasses::list_sets(Context& context, const Pass& pass) {
  auto* jobs = jobs_.reserve<KernelArguments::SetJob>(pass.problems.count);
  context.stream.for_each_leaf(pass.problems.count, 1, ListSets{pass, jobs});
  return {pass.problems.count, nullptr, jobs, {}, nullptr, nullptr};
}

const std::int64_t* GeneratedPasses::integrate(Context& context, const Pass& pass, model::Kinks kinks) {
  const auto kernel = kernels_for(context, pass).of_integrals;
  if (!kernel) return nullptr;
  KernelArguments arguments = list_sets(context, pass);
  arguments.failed = context.fresh_flag();
  arguments.averages_kinks = kinks == model::Kinks::kAveraged;
  launch(context, *kernel, math::kWarp, arguments);
  return arguments.failed;
}

bool GeneratedPasses::run_sets(Context& context, const Pass& pass) {
  const auto kernel = kernels_for(context, pass).of_sets;
  if (kernel) launch(context, *kernel, 1, list_sets(context, pass));
  return kernel != nullptr;
}

const std::int64_t* GeneratedPasses::sum(Context& context, const Pass& pass, const Sums& sums) {
  const std::int64_t count = sums.items.count;
  const auto kernel = kernels_for(context, pass).of_events;
  if (!kernel) return nullptr;
  auto* jobs = jobs_.reserve<KernelArguments::Job>(count);
  KernelArguments arguments{count, jobs, nullptr, {}, sums.memory, context.fresh_flag()};
  context.stream.for_each_leaf(count, 1, ListJobs{pass, sums, jobs, arguments.failed});
  for (int i = 0; i < model::input::kEventCount; ++i)
    arguments.columns[i] = pass.column(model::input::kValue + i);
  launch(context, *kernel, model::lanes_of_job(context.layout()), arguments);
  return arguments.failed;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
