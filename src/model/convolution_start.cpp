// Shares out a rough peak among the parts of a convolution, whose centres and variances add up to its own.

#include <algorithm>

#include "model/convolution.hpp"

namespace bellfit::model {
namespace {

Symbol is_open(Symbol given) { return given.then(expression::Operation::kIsMissing); }

class ConvolutionStart {
 public:
  ConvolutionStart(std::span<const PlacedPart> parts, bool has_template, const RoughShape& whole)
      : parts_(parts),
        whole_(whole),
        known_(whole.centre.constant(0)),
        any_is_open_(known_),
        width_(whole.width) {
    constexpr double kLeastWidth = 0.3;  // of the whole's
    for (const PlacedPart& part : parts) {
      if (part.location == kNone) continue;
      const Symbol given = whole.given[part.location];
      known_ = known_ + choose(is_open(given), 0, given);
      any_is_open_ = any_is_open_ || is_open(given);
    }
    if (has_template) {
      const auto fact = [&](TemplateFact which) {
        return whole.given[whole.given.size() - kTemplateFacts + which];
      };
      known_ = known_ + fact(kTemplateCentre);
      template_width_ = fact(kTemplateWidth);
      width_ = sqrt(max(width_ * width_ - *template_width_ * *template_width_,
                        width_ * width_ * (kLeastWidth * kLeastWidth)));
    }
    const auto formulas =
        std::ranges::count_if(parts, [](const PlacedPart& part) { return part.shape != nullptr; });
    width_ = width_ / std::sqrt(std::max<double>(static_cast<double>(formulas), 1));
  }

  Symbols values() const {
    Symbols all;
    Symbol rest = offset();
    for (const PlacedPart& part : parts_) {
      const Symbol takes = part.location == kNone ? rest.constant(0) : is_open(whole_.given[part.location]);
      const Symbol centre = choose(takes, rest, 0);
      rest = rest - centre;
      std::ranges::copy(part.shape == nullptr ? Symbols{centre} : part.shape->start(rough_of(part, centre)),
                        std::back_inserter(all));
    }
    all.resize(whole_.given.size(), rest.constant(0));
    return all;
  }

 private:
  template <class Test>
  bool has_part(const Test& test) const {
    return std::ranges::any_of(
        parts_, [&](const PlacedPart& part) { return part.shape != nullptr && test(*part.shape); });
  }

  /// What the first location that no option gives must make up. A template is made to lie on its data, and a
  /// Gaussian's centre may be off, so the first start leaves it alone unless it is far away, or was drawn
  /// there.
  Symbol offset() const {
    const bool has_delay =
        has_part([](const ShapeInfo& shape) { return shape.domain != ShapeInfo::kWholeLine; });
    const Symbol missing = whole_.centre - known_ - (has_delay ? width_ : width_.constant(0));
    if (!template_width_) return has_part(is_broad) ? missing.constant(0) : missing;
    if (whole_.is_drawn) return missing * whole_.by_tail(1, 1, 0);
    return missing *
           choose(abs(missing) < *template_width_, whole_.by_tail(0, 1, 0), whole_.by_tail(1, 0, 1));
  }

  RoughShape rough_of(const PlacedPart& part, Symbol centre) const {
    constexpr double kSmearing = 0.1;  // of a background's width
    RoughShape rough = whole_;
    rough.parameter_count = part.size;
    if (is_broad(*part.shape)) return rough;
    rough.width = whole_.is_drawn      ? width_ * whole_.by_tail(0.05, 0.5, 0.05)
                  : has_part(is_broad) ? width_ * kSmearing
                  : template_width_    ? width_ * whole_.by_tail(1, 1, 0.3)
                                       : width_;
    rough.centre = centre;
    // A part with no location, such as a decay, is what delays the events.
    rough.mean = part.location != kNone ? centre : choose(any_is_open_, rough.width, whole_.mean - known_);
    rough.extent = {choose(any_is_open_, 0, rough.extent.lo - known_), rough.extent.hi - known_};
    rough.columns = {rough};
    return rough;
  }

  std::span<const PlacedPart> parts_;
  const RoughShape& whole_;
  Symbol known_;  ///< the sum of the offsets that are given
  Symbol any_is_open_;
  Symbol width_;  ///< of each formula
  std::optional<Symbol> template_width_;
};

}  // namespace

Symbols start_of_convolution(std::span<const PlacedPart> parts, bool has_template, const RoughShape& whole) {
  return ConvolutionStart(parts, has_template, whole).values();
}

}  // namespace bellfit::model
