#include <fmt/format.h>

#include <cmath>
#include <mutex>
#include <numeric>

#include "bellfit/errors.hpp"
#include "bellfit/images.hpp"
#include "inference/fit/fit_table.hpp"
#include "inference/run/downloaded_events.hpp"
#include "inference/run/event_spans.hpp"
#include "inference/run/stage.hpp"
#include "inference/run/worker_pool.hpp"
#include "options/parse_options.hpp"

namespace bellfit {
namespace {

using inference::Fits;

std::span<const std::byte> bytes_of(const Pixels& pixels) {
  return std::visit([](auto own) { return std::span<const std::byte>(std::as_bytes(own)); }, pixels);
}

std::int64_t checked_count(const ImageStack& stack) {
  const std::int64_t pixels = std::visit([](auto own) { return std::ssize(own); }, stack.pixels);
  if (stack.height < 1 || stack.width < 1 || pixels % stack.height != 0 ||
      pixels / stack.height % stack.width != 0) {
    throw InputError(fmt::format("{} pixels are no whole number of images of {} rows and {} columns", pixels,
                                 stack.height, stack.width));
  }
  if (!(stack.gain > 0) || !std::isfinite(stack.gain) || !std::isfinite(stack.offset)) {
    throw InputError(
        fmt::format("the gain is {} and the offset {}; give the counts for each photon, which are above 0, "
                    "and those in the dark",
                    stack.gain, stack.offset));
  }
  return pixels / stack.height / stack.width;
}

class ImageFits {
 public:
  ImageFits(const ImageStack& stack, const ModelOptions& model, const FitOptions& options,
            const RunOptions& run, Sink& rows)
      : stack_(stack),
        count_(checked_count(stack)),
        spec_(options::parse_model(model, run.observer)),
        rows_(rows),
        pool_(stack.location.is_cuda() ? inference::staying_on(stack.location, run) : run),
        fitter_(models_for(model::Measure::kBins), options),
        table_(fitter_) {}

  FitSummary run() {
    const model::Layout& layout = *fitter_.largest().layout;
    for (const std::string& note : fitter_.largest().notes) pool_.observer().note(note);
    if (stack_.location.is_cuda())
      inference::await_on_gpu(stack_.location, "the stack", bytes_of(stack_.pixels));
    std::vector<std::string> names = table_.names();
    names.insert(names.begin(), "image");
    rows_.start(names);

    inference::Cost each = fitter_.cost_of_a_fit(static_cast<double>(size()));
    each.drawn =
        static_cast<double>(size() * (fitter_.options().gof ? engine::downloaded_columns(layout) : 2));
    pool_.apply(fitter_.largest().layout);
    pool_.compile_ahead(fitter_.largest().layout, {stack_.width, stack_.height});
    pool_.expect(each.seconds * static_cast<double>(count_), each.gpu_wait);
    inference::Pieces pieces({0, count_}, pool_.budget().pays_for(each));
    inference::timed_stage(pool_.observer(), "fitting", [&] {
      pool_.run([&]() -> inference::Task {
        if (pieces.done()) return {};
        return [this, images = pieces.next()](engine::Backend& backend) { return compute(backend, images); };
      });
    });
    note_pixels();
    return tally_.finish(pool_.observer());
  }

 private:
  std::int64_t size() const { return stack_.height * stack_.width; }

  std::vector<model::Model> models_for(model::Measure measure) const {
    const auto side = [](std::int64_t pixels) { return Interval{-0.5, static_cast<double>(pixels) - 0.5}; };
    return model::make_models(spec_, {.names = {"x", "y"},
                                      .window = {side(stack_.width), side(stack_.height)},
                                      .weighting = Weighting::kCounts,
                                      .measure = measure});
  }
  /// Masks make a pass longer, so only the chunks that have some are fitted with them.
  const inference::Fitter& fitter_with_masks() {
    const std::lock_guard lock(making_);
    if (!with_masks_) with_masks_.emplace(models_for(model::Measure::kMaskedBins), fitter_.options());
    return *with_masks_;
  }

  device::Delivery compute(engine::Backend& backend, engine::Range images) {
    const engine::PixelTally changed = backend.load_images(stack_, images);
    const inference::Fitter& fitter = changed.masked > 0 ? fitter_with_masks() : fitter_;
    std::vector<std::int64_t> starts(images.count + 1);
    for (std::int64_t image = 0; image <= images.count; ++image) starts[image] = image * size();
    std::optional<inference::DownloadedEvents> pixels;
    if (fitter.options().gof) pixels.emplace(backend, *fitter.largest().layout, starts);
    Fits fits = fitter.fit(backend, {{0, images.count},
                                     starts,
                                     [&](std::int64_t row) { return pixels->group(row); },
                                     pool_.threads(),
                                     /*looks_for_excess=*/false,
                                     {},
                                     changed.unmasked});
    return [this, images, changed, fits = std::move(fits)] { deliver(images, changed, fits); };
  }

  void deliver(engine::Range images, const engine::PixelTally& changed, const Fits& fits) {
    tally_.add(fits);
    changed_.negative += changed.negative;
    changed_.masked += changed.masked;
    std::vector<double> numbers(images.count);
    std::iota(numbers.begin(), numbers.end(), static_cast<double>(images.first));
    std::vector<ColumnView> views{{numbers}};
    table_.append_views(fits, views);
    rows_.write(fits.size(), views);
    pool_.observer().progress("fits", inference::end_of(images), count_);
  }

  void note_pixels() const {
    if (changed_.negative > 0) {
      pool_.observer().note(
          fmt::format("{} of {} pixels lie below the offset, and count as 0 photons. If they are many, the "
                      "background comes out too high; check the offset",
                      changed_.negative, count_ * size()));
    }
    if (changed_.masked > 0)
      pool_.observer().note(
          fmt::format("masked {} of {} pixels, which are not finite", changed_.masked, count_ * size()));
  }

  const ImageStack& stack_;
  std::int64_t count_;
  model::Spec spec_;
  Sink& rows_;
  inference::WorkerPool pool_;
  inference::Fitter fitter_;
  std::mutex making_;
  std::optional<inference::Fitter> with_masks_;
  inference::FitTable table_;
  inference::FitTally tally_;
  engine::PixelTally changed_;
};

}  // namespace

ModelOptions spot_model() {
  ModelOptions model;
  model.model = "sig:gauss+bkg:flat";
  model.extended = true;
  model.covariance = "spherical";
  return model;
}

FitSummary fit_images(const ImageStack& images, const ModelOptions& model, const FitOptions& options,
                      const RunOptions& run, Sink& rows) {
  if (options.bootstrap != 0)
    throw InputError("a stack of images has no bootstrap; fit its pixels as a table for that");
  return ImageFits(images, model, options, run, rows).run();
}

}  // namespace bellfit
