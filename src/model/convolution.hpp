#pragma once

// Shapes that are made of others: templates, `conv` and `shift`. Convolution commutes and a shift is one with
// a point, so each is a flat list of parts: at most two formulas, at most one template, and any shifts.

#include "model/catalogue.hpp"
#include "model/formulas/template_curve.hpp"

namespace bellfit::model {

SharedShape make_template_shape(std::shared_ptr<const Template> histogram);
/// Throws InputError, which `context` starts, for parts that cannot be convolved.
SharedShape convolve(const std::string& name, std::vector<ShapePart> parts, std::string_view context);

/// A shape's parts, with a prefix before their own. Any other is its only part.
std::vector<ShapePart> parts_of(const SharedShape& shape, int order, const std::string& prefix);
/// Whether its template stands inside a `shift`, which makes that linear between its bins' centres.
bool moves_template(const ShapeInfo& shape);

/// A part that is a formula or a shift, and where its parameters are among the whole shape's.
struct PlacedPart {
  const ShapeInfo* shape;  ///< null for a shift
  int first;
  int size;
  int location = kNone;  ///< the parameter that moves it
};
std::vector<PlacedPart> placed_parts(std::span<const ShapePart> parts);

/// The user's shapes in it, which may be itself.
struct UserPart {
  const ShapeInfo* shape;
  int first;  ///< parameter
};
std::vector<UserPart> user_parts(const ShapeInfo& shape);

/// Whether a part goes on across the whole window, as a background does.
bool is_broad(const ShapeInfo& part);
Symbols start_of_convolution(std::span<const PlacedPart> parts, bool has_template, const RoughShape& whole);

}  // namespace bellfit::model
