#pragma once

#include "engine/ops/passes.hpp"

namespace bellfit::model {
struct KernelArguments;
}

namespace bellfit::engine::BELLFIT_SYSTEM {

/// On a GPU, the passes over the events as kernels that are compiled at run time.
class GeneratedPasses {
 public:
  /// Takes the sets' integrals. It returns a flag as `sum` does, for masses that are left NaN.
  const std::int64_t* integrate(Context& context, const Pass& pass, model::Kinks kinks);
  /// Runs the sets' scalar tape, and says whether it did; see KernelArguments::SetJob.
  bool run_sets(Context& context, const Pass& pass);
  /// Returns a flag on the device that is raised if items are left NaN, for the tiles. Returns null, and does
  /// nothing, if there is no kernel.
  const std::int64_t* sum(Context& context, const Pass& pass, const Sums& sums);

 private:
  /// Any of them may be null.
  struct Kernels {
    std::shared_ptr<const RunTimeKernel> of_events, of_sets, of_integrals;
  };
  struct Entry {
    std::weak_ptr<const model::Layout> layout;
    model::bins::ImageSize image;
    std::string text;
    Kernels kernels{};
  };
  Kernels kernels_for(Context& context, const Pass& pass);
  model::KernelArguments list_sets(Context& context, const Pass& pass);

  std::vector<Entry> entries_[model::kOrders];
  Buffer jobs_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
