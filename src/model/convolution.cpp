#include "model/convolution.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bellfit/errors.hpp"
#include "expression/rewrite.hpp"
#include "model/formulas/analysis.hpp"
#include "model/inputs.hpp"
#include "model/library/library.hpp"

namespace bellfit::model {
namespace {

bool is_formula(const ShapePart& part) { return part.shape != nullptr && part.shape->histogram == nullptr; }

/// One of the formulas among the parts, where the whole is used.
class PartAt {
 public:
  PartAt(const PlacedPart& part, Site site) : shape_(*part.shape), site_(std::move(site)) {
    site_.parameters = {site_.parameters.begin() + part.first,
                        site_.parameters.begin() + part.first + part.size};
    site_.is_zero = {site_.is_zero.begin() + part.first, site_.is_zero.begin() + part.first + part.size};
  }

  const ShapeInfo& shape() const { return shape_; }
  const Site& site() const { return site_; }

  Density density(Symbol x) const {
    const Density own = shape_.density(site_);
    return {at(x, own.exponent), at(x, own.factor)};
  }
  /// Its joints and places, as functions of what x is a function of.
  void add_landmarks(Symbol x, Landmarks& found) const {
    const Landmarks own = landmarks();
    for (const Symbol joint : own.joints) found.joints.push_back(at(x, joint));
    for (const Symbol place : own.places) found.places.push_back(at(x, place));
  }
  /// A formula that does not tell its scale may have a narrow feature, most likely at its first landmark.
  Landmarks::Stretch stretch() const {
    constexpr double kFeaturesInWindow = 1000;
    const Landmarks own = landmarks();
    if (own.stretch) return *own.stretch;
    const auto [lo, hi] = site_.extents.front();
    if (!shape_.is_users) return {(lo + hi) / 2, hi - lo};
    const Symbols features = roots(own.places.empty() ? own.joints : own.places);
    return {features.empty() ? lo.constant(0) : features.front(), (hi - lo) / kFeaturesInWindow};
  }
  /// The places of the joints that are given directly.
  Symbols corners() const { return roots(landmarks().joints); }

 private:
  Symbol at(Symbol x, Symbol formula) const {
    return expression::substitute(formula, {{site_.x().node(), x.node()}});
  }
  Landmarks landmarks() const {
    Landmarks own = shape_.landmarks ? shape_.landmarks(site_) : Landmarks();
    if (shape_.domain == ShapeInfo::kFromZero) own.joints.push_back(site_.x());
    return own;
  }
  Symbols roots(const Symbols& functions) const {
    Symbols found;
    for (const Symbol function : functions) {
      if (const auto root = straight_root(function, site_.x())) found.push_back(*root);
    }
    return found;
  }

  const ShapeInfo& shape_;
  Site site_;
};

/// All the parts but the template, where the whole is used.
struct PartsAt {
  PartsAt(std::span<const PlacedPart> parts, Site site) : x(site.x()), shift(x.constant(0)) {
    for (const PlacedPart& part : parts) {
      if (part.shape == nullptr) {
        shift = shift + site.parameters[part.first];
        continue;
      }
      formulas.emplace_back(part, site);
      if (part.shape->is_users) site.formulas.erase(site.formulas.begin());
    }
  }

  Integrand moved() const {
    const PartAt& only = formulas.front();
    Landmarks landmarks{.stretch = {{only.stretch().centre + shift, only.stretch().scale}}};
    only.add_landmarks(x - shift, landmarks);
    return {only.density(x - shift), {{x, landmarks}}};
  }

  /// The inner variable is the distance from the centre of the narrower part, so that rounding in the other's
  /// place does not blur it, and the derivatives by that centre fall on the smoother part.
  Integrand convolved() const {
    constexpr double kFlank = 4;  // scales from a centre
    expression::Graph& graph = x.graph();
    const int column = graph[x.node()].operands[0] - input::kValue;
    const Symbol distance(graph, graph.input(input::kValue + (column + 1) % kMaxColumns));
    const std::array stretches{formulas[0].stretch(), formulas[1].stretch()};
    const Symbol first_is_narrower = frozen(stretches[0].scale < stretches[1].scale);
    const Symbol least_scale = min(stretches[0].scale, stretches[1].scale);
    Landmarks inner{.stretch = {{x.constant(0), least_scale}}};
    Density product{x.constant(0)};
    for (int i = 0; i < 2; ++i) {
      const Symbol is_narrower = equal(first_is_narrower, i == 0 ? 1 : 0);
      const Symbol place = choose(is_narrower, stretches[i].centre, x - shift - stretches[1 - i].centre) +
                           choose(is_narrower, 1, -1) * distance;
      const Density own = formulas[i].density(place);
      product = {product.exponent + own.exponent, product.factor * own.factor};
      formulas[i].add_landmarks(place, inner);
    }
    const Symbol centre = stretches[0].centre + stretches[1].centre + shift;
    for (const double side : {-kFlank, 0.0, kFlank})
      inner.places.push_back(distance - (x - centre + max(stretches[0].scale, stretches[1].scale) * side));
    return {product, {{distance, inner}, {x, outer_landmarks(centre, least_scale)}}, /*is_convolved=*/true};
  }

  /// One part's corner is rounded off over the other's scale. Two corners leave one.
  Landmarks outer_landmarks(Symbol centre, Symbol least_scale) const {
    Landmarks outer;
    for (int i = 0; i < 2; ++i) {
      for (const Symbol corner : formulas[i].corners()) {
        outer.places.push_back(x - (corner + formulas[1 - i].stretch().centre + shift));
        for (const Symbol other : i == 0 ? formulas[1].corners() : Symbols())
          outer.joints.push_back(x - (corner + other + shift));
      }
    }
    outer.stretch = {centre, outer.places.empty() ? formulas[0].stretch().scale + formulas[1].stretch().scale
                                                  : least_scale};
    return outer;
  }

  Symbol x;
  Symbol shift;
  std::vector<PartAt> formulas;
};

/// A part's location is not where the events are, nor its width how they spread.
ParameterInfo as_part_of_whole(ParameterInfo info, const std::string& prefix, int first) {
  info.name = prefix + info.name;
  info.role = info.role == Role::kLocation ? Role::kOffset
              : info.role == Role::kWidth  ? Role::kScale
                                           : info.role;
  info.partner = info.role == Role::kFactor && info.partner != kNone ? first + info.partner : kNone;
  info.other_partner = kNone;
  info.has_natural_chart = false;
  return info;
}

std::vector<ParameterInfo> parameters_of(std::span<const ShapePart> parts, bool has_template,
                                         std::span<const std::string> columns) {
  std::vector<ParameterInfo> all;
  for (const ShapePart& part : parts) {
    const int first = static_cast<int>(all.size());
    if (part.shape == nullptr) all.push_back({part.prefix + "shift_" + columns.front(), Role::kOffset});
    if (!is_formula(part)) continue;
    for (const ParameterInfo& info : part.shape->parameters(columns, part.order))
      all.push_back(as_part_of_whole(info, part.prefix, first));
  }
  if (has_template) all.resize(all.size() + kTemplateFacts, {.name = "template ", .is_hidden = true});
  return all;
}

/// One formula that is only moved stays a formula.
void describe_moved(const std::vector<PlacedPart>& placed, const ShapeInfo& only, ShapeInfo& whole) {
  whole.reach = only.reach == ShapeInfo::kAnyWindow ? ShapeInfo::kAnyWindow : ShapeInfo::kNeedsWindow;
  whole.density = [placed](const Site& site) { return PartsAt(placed, site).moved().density; };
  whole.landmarks = [placed](const Site& site) {
    return PartsAt(placed, site).moved().axes.front().landmarks;
  };
  if (only.log_mass) {
    whole.log_mass = [placed](const Site& site, SymbolBox box) {
      const PartsAt parts(placed, site);
      const auto back = [&](Symbol end) {
        return end.is(math::kInfinity) || end.is(-math::kInfinity) ? end : end - parts.shift;
      };
      const PartAt& part = parts.formulas.front();
      return part.shape().log_mass(part.site(), std::array{SymbolRange{back(box[0].lo), back(box[0].hi)}});
    };
  }
  if (only.is_surely_positive) {
    whole.is_surely_positive = [placed](const Site& site) {
      const PartsAt parts(placed, site);
      Site own = parts.formulas.front().site();
      own.extents = {{own.extents[0].lo - parts.shift, own.extents[0].hi - parts.shift}};
      return parts.formulas.front().shape().is_surely_positive(own);
    };
  }
}

void check_parts(std::span<const ShapePart> parts, std::string_view context) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("{}: {}", context, reason));
  };
  if (std::ranges::count_if(parts, is_formula) > 2)
    refuse("conv joins at most two shapes and a template. voigt and exgauss are ready convolutions of two");
  if (std::ranges::count_if(parts,
                            [](const ShapePart& part) { return part.shape && part.shape->histogram; }) > 1)
    refuse("conv takes one template. Two have no parameters, so convolve them beforehand");
  for (const ShapePart& part : parts) {
    if (is_formula(part) && (part.shape->most_order > 0 || part.shape->domain == ShapeInfo::kOnlyPositive))
      refuse(fmt::format(
          "{} has no meaning far outside the window, so it cannot be convolved or moved; use it as it is",
          part.shape->name));
  }
}

ShapeInfo whole_of(const std::string& name, std::vector<ShapePart> parts,
                   std::shared_ptr<const Template> histogram) {
  const std::vector<PlacedPart> placed = placed_parts(parts);
  const bool has_template = histogram != nullptr;
  const auto formulas = std::ranges::count_if(parts, is_formula);
  const bool is_background =
      placed.empty() || (!has_template && std::ranges::any_of(placed, [](const PlacedPart& part) {
        return part.shape != nullptr && is_broad(*part.shape);
      }));
  ShapeInfo whole{
      .name = name,
      .formula = "",
      .kind = is_background ? ShapeInfo::kCurved : ShapeInfo::kPeak,
      .reach = formulas == 0 ? ShapeInfo::kAnyWindow : ShapeInfo::kNeedsWindow,
      .errors = ErrorsAre::kRefused,
      .parameters = [=](std::span<const std::string> columns,
                        int /*order*/) { return parameters_of(parts, has_template, columns); },
      .density = {},
      .start = [=](const RoughShape& rough) { return start_of_convolution(placed, has_template, rough); },
      .is_valid =
          [placed](const Site& site) {
            Symbol holds = site.x().constant(1);
            for (const PartAt& part : PartsAt(placed, site).formulas)
              holds = part.shape().is_valid ? holds && part.shape().is_valid(part.site()) : holds;
            return holds;
          },
      .parts = parts,
      .histogram = std::move(histogram)};
  if (formulas == 1 && !has_template) {
    describe_moved(placed, *std::ranges::find_if(parts, is_formula)->shape, whole);
    return whole;
  }
  whole.convolution = [placed](const Site& site) {
    const PartsAt own(placed, site);
    if (own.formulas.empty()) return Convolution{std::nullopt, own.shift};
    return Convolution{own.formulas.size() == 1 ? own.moved() : own.convolved(), own.shift};
  };
  return whole;
}

}  // namespace

SharedShape make_template_shape(std::shared_ptr<const Template> histogram) {
  const std::string name = histogram->name;
  return std::make_shared<ShapeInfo>(whole_of(name, {}, std::move(histogram)));
}

SharedShape convolve(const std::string& name, std::vector<ShapePart> parts, std::string_view context) {
  check_parts(parts, context);
  std::shared_ptr<const Template> histogram;
  for (const ShapePart& part : parts) {
    if (part.shape != nullptr && part.shape->histogram != nullptr) histogram = part.shape->histogram;
  }
  return std::make_shared<ShapeInfo>(whole_of(name, std::move(parts), histogram));
}

std::vector<ShapePart> parts_of(const SharedShape& shape, int order, const std::string& prefix) {
  std::vector<ShapePart> parts = shape->parts.empty() ? std::vector{ShapePart{shape, order}} : shape->parts;
  for (ShapePart& part : parts) part.prefix = prefix + part.prefix;
  return parts;
}

bool moves_template(const ShapeInfo& shape) {
  return std::ranges::any_of(shape.parts, [](const ShapePart& part) {
    return part.is_moved && part.shape && part.shape->histogram;
  });
}

std::vector<PlacedPart> placed_parts(std::span<const ShapePart> parts) {
  std::vector<PlacedPart> placed;
  int first = 0;
  for (const ShapePart& part : parts) {
    if (part.shape == nullptr) {
      placed.push_back({nullptr, first, 1, first});
    } else if (is_formula(part)) {
      const auto own = part.shape->parameters(std::array{std::string("x")}, part.order);
      const bool is_located = !own.empty() && own.front().role == Role::kLocation;
      placed.push_back({part.shape.get(), first, static_cast<int>(own.size()), is_located ? first : kNone});
    }
    first = placed.empty() ? 0 : placed.back().first + placed.back().size;
  }
  return placed;
}

std::vector<UserPart> user_parts(const ShapeInfo& shape) {
  if (shape.is_users) return {{&shape, 0}};
  std::vector<UserPart> found;
  for (const PlacedPart& part : placed_parts(shape.parts)) {
    if (part.shape != nullptr && part.shape->is_users) found.push_back({part.shape, part.first});
  }
  return found;
}

bool is_broad(const ShapeInfo& part) {
  return part.kind == ShapeInfo::kCurved
             ? !part.is_users
             : part.kind == ShapeInfo::kSlope && part.domain == ShapeInfo::kWholeLine;
}

}  // namespace bellfit::model
