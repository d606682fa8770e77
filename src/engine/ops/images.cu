#include "engine/ops/images.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

struct PlacePixels {
  Columns<double> bins;
  std::int64_t width;

  BELLFIT_DEVICE void operator()(std::int64_t pixel) const {
    const std::int64_t place[] = {pixel % width, pixel / width};
    for (int c = 0; c < 2; ++c) {
      const double centre = bins.values[c][pixel] = static_cast<double>(place[c]);
      bins.covariates[model::bins::lo(c)][pixel] = centre - 0.5;
      bins.covariates[model::bins::hi(c)][pixel] = centre + 0.5;
    }
  }
};

template <class Pixel>
struct CountPhotons {
  const Pixel* pixels;
  double gain;
  double offset;
  double* weights;
  double* variances;
  std::int64_t* negative_and_masked;

  BELLFIT_DEVICE void operator()(std::int64_t i) const {
    const double photons = (static_cast<double>(pixels[i]) - offset) / gain;
    const bool is_masked = !std::isfinite(photons);
    if (is_masked || photons < 0) take_ticket(negative_and_masked + (is_masked ? 1 : 0));
    weights[i] = is_masked ? 0 : math::max(photons, 0.0);
    variances[i] = is_masked ? model::bins::kMasked : weights[i];
  }
};

struct CountUnmasked {
  const double* variances;
  std::int64_t size;
  std::int64_t* counts;

  BELLFIT_DEVICE void operator()(std::int64_t image) const {
    counts[image] = 0;
    for (std::int64_t i = image * size; i < (image + 1) * size; ++i)
      counts[image] += variances[i] >= 0 ? 1 : 0;
  }
};

}  // namespace

PixelTally load_images(Context& context, const ImageStack& stack, Range images, Buffer& staging) {
  const std::int64_t size = stack.height * stack.width;
  std::vector<std::int64_t> starts(images.count + 1);
  for (std::int64_t image = 0; image <= images.count; ++image) starts[image] = image * size;
  context.events.allocate({.columns = 2,
                           .weights = true,
                           .covariates = model::bins::covariates(2),
                           .bins = true,
                           .image = {stack.width, stack.height}},
                          starts);
  const Columns<double>& bins = context.events.columns();
  context.stream.for_each_leaf(size, 5, PlacePixels{bins, stack.width});

  std::int64_t* tally = context.fresh_counters(2);
  std::visit(
      [&]<class Pixel>(std::span<const Pixel> all) {
        const Pixel* pixels = all.data() + images.first * size;
        if (kIsGpu && !stack.location.is_cuda())
          pixels = upload(context.stream, staging, pixels, starts.back());
        context.stream.for_each_leaf(starts.back(), 2,
                                     CountPhotons<Pixel>{pixels, stack.gain, stack.offset, bins.weights,
                                                         bins.covariates[model::bins::variance(2)], tally});
      },
      stack.pixels);
  PixelTally changed{download(context.stream, tally), download(context.stream, tally + 1)};
  if (changed.masked == 0) return changed;
  auto* unmasked = staging.reserve<std::int64_t>(images.count);
  context.stream.for_each_leaf(images.count, size,
                               CountUnmasked{bins.covariates[model::bins::variance(2)], size, unmasked});
  changed.unmasked.resize(images.count);
  context.stream.copy(unmasked, images.count, changed.unmasked.data());
  context.stream.wait();
  return changed;
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
