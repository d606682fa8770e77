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

}  // namespace

/// A joint fit goes back and forth between its layouts. Those that differ only in their numbers have the same
/// text.
const GeneratedPasses::Entry* GeneratedPasses::entry_for(Context& context, const Pass& pass) {
  if (!kIsGpu || context.is_small_job || pass.problems.count == 0 ||
      pass.memberships.probabilities != nullptr)
    return nullptr;
  std::vector<Entry>& entries = entries_[static_cast<int>(pass.order)];
  const model::bins::ImageSize image = context.events.form().image;
  for (const Entry& entry : entries) {
    if (entry.layout.lock() == context.shared_layout() && entry.image == image)
      return entry.kernel ? &entry : nullptr;
  }
  Entry made{context.shared_layout(), image,
             model::kernel_text(context.layout(), pass.order, image).value_or(""), nullptr, nullptr};
  if (const auto same = std::ranges::find(entries, made.text, &Entry::text); same != entries.end()) {
    made.kernel = same->kernel;
    made.kernel_of_sets = same->kernel_of_sets;
  } else if (!made.text.empty()) {
    made.kernel = RunTimeKernel::of(made.text, KernelArguments::kName);
    if (model::generates_sets(context.layout(), pass.order))
      made.kernel_of_sets = RunTimeKernel::of(made.text, KernelArguments::kNameOfSets);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.layout.expired(); });
  return entries.emplace_back(std::move(made)).kernel ? &entries.back() : nullptr;
}

bool GeneratedPasses::run_sets(Context& context, const Pass& pass) {
  const Entry* entry = entry_for(context, pass);
  if (entry == nullptr || !entry->kernel_of_sets) return false;
  const std::int64_t count = pass.problems.count;
  auto* jobs = jobs_.reserve<KernelArguments::SetJob>(count);
  context.stream.for_each_leaf(count, 1, ListSets{pass, jobs});
  KernelArguments arguments{count, nullptr, jobs, {}, nullptr, nullptr};
  context.stream.run(*entry->kernel_of_sets, math::divide_up(count, KernelArguments::kThreadsInBlock),
                     KernelArguments::kThreadsInBlock, &arguments);
  return true;
}

const std::int64_t* GeneratedPasses::sum(Context& context, const Pass& pass, const Sums& sums) {
  const std::int64_t count = sums.items.count;
  const Entry* entry = entry_for(context, pass);
  if (entry == nullptr) return nullptr;
  auto* jobs = jobs_.reserve<KernelArguments::Job>(count);
  KernelArguments arguments{count, jobs, nullptr, {}, sums.memory, context.fresh_flag()};
  context.stream.for_each_leaf(count, 1, ListJobs{pass, sums, jobs, arguments.failed});
  for (int i = 0; i < model::input::kEventCount; ++i)
    arguments.columns[i] = pass.column(model::input::kValue + i);
  context.stream.run(
      *entry->kernel,
      math::divide_up(count * model::lanes_of_job(context.layout()), KernelArguments::kThreadsInBlock),
      KernelArguments::kThreadsInBlock, &arguments);
  return arguments.failed;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
