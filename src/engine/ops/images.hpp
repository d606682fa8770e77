#pragma once

#include "engine/ops/context.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// See Backend::load_images. Pixels from the host pass through `staging` in their own type.
PixelTally load_images(Context& context, const ImageStack& stack, Range images, Buffer& staging);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
