#pragma once

// A deficit that would make the density negative. With no event under the peak, log L rises for as long as
// the yield falls, so its maximum lies where the density touches 0. That is found with a barrier: further
// rows of a small weight all over the window, whose logarithms keep the density positive, and whose weight
// shrinks from one fit to the next.

#include "inference/search/asimov.hpp"

namespace bellfit::inference {

struct Deficit {
  Stop* stop;
  EventCopy guards;  ///< places for those rows, a group for each sample; those of weight 0 are passed over
};

/// Gives each stop its best fit, if the barrier finds one. It uses the back end's spare events.
void fit_at_boundary(engine::Backend& backend, const Session& session, const SearchPlan& plan,
                     std::span<const Deficit> deficits);

}  // namespace bellfit::inference
