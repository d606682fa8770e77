#pragma once

#include "engine/ops/passes.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// On a GPU, the passes over the events as kernels that are compiled at run time.
class GeneratedPasses {
 public:
  /// Runs the sets' scalar tape, and says whether it did; see KernelArguments::SetJob.
  bool run_sets(Context& context, const Pass& pass);
  /// Returns a flag on the device that is raised if items are left NaN, for the tiles. Returns null, and does
  /// nothing, if there is no kernel.
  const std::int64_t* sum(Context& context, const Pass& pass, const Sums& sums);

 private:
  struct Entry {
    std::weak_ptr<const model::Layout> layout;
    model::bins::ImageSize image;
    std::string text;
    std::shared_ptr<const RunTimeKernel> kernel;
    std::shared_ptr<const RunTimeKernel> kernel_of_sets;  ///< may be null
  };
  /// Null unless it has a kernel.
  const Entry* entry_for(Context& context, const Pass& pass);

  std::vector<Entry> entries_[model::kOrders];
  Buffer jobs_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
