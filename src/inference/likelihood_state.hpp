#pragma once

#include <mutex>

#include "bellfit/likelihood.hpp"
#include "inference/run/session.hpp"
#include "options/parse_options.hpp"

namespace bellfit {

struct Likelihood::State {
  State(const EventSpans& events, const ModelOptions& model, const RunOptions& run)
      : session(events, options::parse_model(model, run.observer), inference::WorkerPool(run)) {}
  State(Events events, const ModelOptions& model, const RunOptions& run)
      : session(std::move(events), options::parse_model(model, run.observer), inference::WorkerPool(run),
                inference::HostEvents::kKeep) {}

  std::mutex turn;
  inference::Session session;
};

}  // namespace bellfit
