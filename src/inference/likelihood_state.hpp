#pragma once

#include <mutex>

#include "bellfit/likelihood.hpp"
#include "inference/run/session.hpp"
#include "options/parse_options.hpp"

namespace bellfit {

struct Likelihood::State {
  State(const EventSpans& events, const ModelOptions& model, const RunOptions& run)
      : session(events, options::parse_model(model, run.observer), pool_for(run)) {}
  State(Events events, const ModelOptions& model, const RunOptions& run)
      : session(std::move(events), options::parse_model(model, run.observer), pool_for(run),
                inference::HostEvents::kKeep) {}

  static inference::WorkerPool pool_for(const RunOptions& run) {
    inference::WorkerPool pool(run);
    pool.serve_many_jobs();
    return pool;
  }

  std::mutex turn;
  inference::Session session;
};

}  // namespace bellfit
