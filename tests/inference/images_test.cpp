// Stacks of images, whose pixels share their edges.

#include <random>

#include "inference/analysis.hpp"
#include "model/known_structures.hpp"
#include "options/parse_options.hpp"

namespace bellfit::test::analysis {
namespace {

struct Blob {
  double x, y, sigma, photons;
};

Values image_of(std::span<const Blob> blobs, double background, int height, int width) {
  const auto share = [](int pixel, int count, double centre, double sigma) {
    const auto below = [&](double edge) {
      return std::erf((edge - 0.5 - centre) / sigma / std::numbers::sqrt2);
    };
    return (below(pixel + 1) - below(pixel)) / (below(count) - below(0));
  };
  Values pixels;
  for (int i = 0; i < height * width; ++i) {
    double& sum = pixels.emplace_back(background);
    for (const Blob& blob : blobs)
      sum += blob.photons * share(i % width, width, blob.x, blob.sigma) *
             share(i / width, height, blob.y, blob.sigma);
  }
  return pixels;
}

Row fit_stack(Device device, const ImageStack& stack, const ModelOptions& model = spot_model(),
              const FitOptions& options = {}) {
  Row row;
  fit_images(stack, model, options, run_on(device), row.table);
  return row;
}

DEVICE_TEST_CASE("images without noise give their truth, whatever their size, model and masks") {
  for (const auto& sides : {std::pair(7, 7), {5, 11}, {13, 6}, {50, 45}}) {
    const auto [height, width] = sides;
    CAPTURE(sides.second);
    const Blob blobs[] = {{2.3, 2.1, 0.8, 900}, {3.1, 1.9, 1.1, 400}};
    Values pixels =
        joined({image_of({blobs, 1}, 3, height, width), image_of({blobs + 1, 1}, 7, height, width)});
    for (const bool is_masked : {false, true}) {
      if (is_masked) pixels[pixels.size() / 2 + 2 * width + 3] = std::numeric_limits<double>::quiet_NaN();
      for (const std::string shapes : {"sig:gauss+bkg:flat", "sig:gauss+bkg:exp"}) {
        ModelOptions model = spot_model();
        model.model = shapes;
        const Row row = fit_stack(device, {std::span<const double>(pixels), height, width}, model);
        for (int image = 0; image < 2; ++image) {
          CHECK(row.status(image) == "ok");
          CHECK(row("events", image) == height * width - (is_masked ? image : 0));
          CHECK(row("sig.mean_x", image) == Near{blobs[image].x, 1e-4});
          CHECK(row("sig.mean_y", image) == Near{blobs[image].y, 1e-4});
          CHECK(row("sig.sigma_x", image) == Near{blobs[image].sigma, 1e-4});
          CHECK(row("sig.yield", image) == Near{blobs[image].photons, 0.1});
        }
      }
    }
  }
}

DEVICE_TEST_CASE("images: the compiled step of a round spot ends as the general one does") {
  model::Observables observables{.names = {"x", "y"},
                                 .window = {{0, 7}, {0, 7}},
                                 .weighting = Weighting::kCounts,
                                 .measure = model::Measure::kBins};
  CHECK(model::visit_known_structure(
      *model::make_model(options::parse_model(spot_model()), observables).layout, [](auto) {}));
  const Blob blob{2.8, 3.3, 0.9, 60};
  Values pixels = image_of({&blob, 1}, 2, 7, 7);
  for (double& pixel : pixels) pixel = std::round(pixel);
  ModelOptions general = spot_model();
  general.constrain = {"sig.mean_x=0:1e100"};
  const ImageStack stack{std::span<const double>(pixels), 7, 7};
  const Row known = fit_stack(device, stack, spot_model(), deriving({}, /*intervals=*/true));
  const Row other = fit_stack(device, stack, general, deriving({}, /*intervals=*/true));
  for (const std::string name : {"sig.mean_y", "sig.sigma_x", "sig.yield", "bkg.yield"}) {
    for (const std::string suffix : {"", "_err", "_lo", "_hi"})
      CHECK(known(name + suffix) == Near{other(name + suffix), 0.01 * other(name + "_err")});
  }
}

DEVICE_TEST_CASE("images: the first look does not hide a higher maximum") {
  constexpr int kImages = 300;
  constexpr int kSide = 11;
  std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto between = [&](double lo, double hi) { return std::uniform_real_distribution(lo, hi)(random); };
  std::vector<std::uint16_t> pixels;
  for (int image = 0; image < kImages; ++image) {
    const auto blob = [&] {
      return Blob{between(0, 10), between(0, 10), between(0.6, 2), std::exp(between(3, 8))};
    };
    const Blob blobs[] = {blob(), blob()};
    for (const double mean : image_of(blobs, between(0.2, 20), kSide, kSide))
      pixels.push_back(static_cast<std::uint16_t>(std::poisson_distribution(mean)(random)));
  }
  const ImageStack stack{std::span<const std::uint16_t>(pixels), kSide, kSide};
  FitOptions thorough;
  thorough.search.starts = 15;
  const Row usual = fit_stack(device, stack);
  const Row best = fit_stack(device, stack, spot_model(), thorough);
  int misses = 0;
  for (int image = 0; image < kImages; ++image)
    misses += usual.status(image) == "ok" && best.status(image) == "ok" &&
                      best("log_likelihood", image) > usual("log_likelihood", image) + 0.01
                  ? 1
                  : 0;
  CHECK(misses <= 1);
}

}  // namespace
}  // namespace bellfit::test::analysis
