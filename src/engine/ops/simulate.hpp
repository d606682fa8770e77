#pragma once

#include "engine/ops/context.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

class Simulator {
 public:
  explicit Simulator(Context& context) : context_(context), error_pool_(context.stream) {}

  void load_error_pool(EventViews events);
  /// Replaces the context's events by those of its layout with these true values.
  void simulate(const Simulation& simulation);

 private:
  void make_room(const Simulation& simulation);

  Context& context_;
  EventStore error_pool_;
  Buffer starts_, truth_;
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
