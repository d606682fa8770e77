#pragma once

#include "bellfit/fit_summary.hpp"
#include "bellfit/image_stack.hpp"
#include "bellfit/model_options.hpp"
#include "bellfit/options.hpp"
#include "bellfit/results.hpp"

namespace bellfit {

/// A round spot on an even background: "sig:gauss+bkg:flat", extended and spherical.
ModelOptions spot_model();

/// Fits each image by itself, with a model in x and y. The rows are those of `fit`, and begin with `image`,
/// which counts from 0. Throws InputError.
FitSummary fit_images(const ImageStack& images, const ModelOptions& model, const FitOptions& options,
                      const RunOptions& run, Sink& rows);

}  // namespace bellfit
