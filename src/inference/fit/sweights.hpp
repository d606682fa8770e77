#pragma once

// sPlot's weights (Pivk and Le Diberder 2005). With N the yields, p an event's memberships and w its weight,
//
//     sw_k = w N_k sum_j (M^-1)_kj p_j,    M_kj = sum over the events of w p_k p_j.
//
// Since the memberships add up to 1, the weights add up to the yields. N M^-1 N is the yields' covariance
// with the shapes held.

#include "inference/fit/fitter.hpp"
#include "inference/run/session.hpp"

namespace bellfit::inference {

/// Throws InputError if a session's rows can have no sWeights.
void check_sweights(const Session& session);

/// [term of the largest model][event], from the memberships. They are NaN where a fit has no maximum.
Matrix sweights_of(engine::Backend& backend, const Fitter& fitter, const FitJob& job, const Fits& fits,
                   const Matrix& memberships);

/// Gives a note if the events' weights look like sWeights from a fit in an observed column.
void look_for_reused_sweights(engine::Backend& backend, const Session& session);

}  // namespace bellfit::inference
