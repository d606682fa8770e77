#include "engine/ops/generated_pass.hpp"

#include <algorithm>

#include "engine/ops/formula_pass.hpp"
#include "model/formulas/kernel_text.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

using model::KernelArguments;

struct ListJobs : FormulaPass {
  Items items;
  KernelArguments::Job* jobs;

  BELLFIT_DEVICE void operator()(std::int64_t index) const {
    const Item item = items[index];
    jobs[index] = {item.begin, item.end, events.shift(groups.starts[item.group]),
                   item.exists() && is_model(item.problem) ? constants(item.problem).first : nullptr};
  }
};

}  // namespace

/// A joint fit goes back and forth between its layouts. Those that differ only in their numbers have the same
/// text.
const RunTimeKernel* GeneratedPasses::kernel_for(Context& context, Order order) {
  std::vector<Entry>& entries = entries_[static_cast<int>(order)];
  const model::bins::ImageSize image = context.events.form().image;
  for (const Entry& entry : entries) {
    if (entry.layout.lock() == context.shared_layout() && entry.image == image) return entry.kernel.get();
  }
  Entry made{context.shared_layout(), image, model::kernel_text(context.layout(), order, image).value_or(""),
             nullptr};
  if (const auto same = std::ranges::find(entries, made.text, &Entry::text); same != entries.end()) {
    made.kernel = same->kernel;
  } else if (!made.text.empty()) {
    made.kernel = RunTimeKernel::of(made.text, KernelArguments::kName);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.layout.expired(); });
  return entries.emplace_back(std::move(made)).kernel.get();
}

const std::int64_t* GeneratedPasses::sum(Context& context, const FormulaPass& pass, const Sums& sums) {
  const std::int64_t count = sums.items.count;
  const RunTimeKernel* kernel = kIsGpu && count > 0 && pass.memberships.probabilities == nullptr
                                    ? kernel_for(context, pass.order)
                                    : nullptr;
  if (kernel == nullptr) return nullptr;
  auto* jobs = jobs_.reserve<KernelArguments::Job>(count);
  context.stream.for_each_leaf(count, 1, ListJobs{pass, sums.items, jobs});
  KernelArguments arguments{count, jobs, {}, sums.memory, context.fresh_flag()};
  for (int i = 0; i < model::input::kEventCount; ++i)
    arguments.columns[i] = pass.column(model::input::kValue + i);
  context.stream.run(
      *kernel,
      math::divide_up(count * model::lanes_of_job(context.layout()), KernelArguments::kThreadsInBlock),
      KernelArguments::kThreadsInBlock, &arguments);
  return arguments.failed;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
