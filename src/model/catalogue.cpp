#include "model/catalogue.hpp"

#include "model/library/library.hpp"
#include "model/shapes.hpp"

namespace bellfit::model {

std::span<const SharedShape> shape_catalogue() {
  static const std::vector<SharedShape> catalogue = [] {
    using namespace library;
    std::vector<SharedShape> shapes;
    for (const auto make :
         {gauss, flat, exponential, crystal_ball, double_crystal_ball, breit_wigner, voigt, student, johnson,
          decay, exgauss, lognormal, power, argus, cms_shape, chebyshev, bernstein, exp_polynomial})
      shapes.push_back(std::make_shared<ShapeInfo>(make()));
    return shapes;
  }();
  return catalogue;
}

int compiled_place(const ShapeInfo& shape) {
  for (int place = 0; place < Shapes::kCount; ++place) {
    if (shape_catalogue()[place].get() == &shape) return place;
  }
  return kFormulaShape;
}

}  // namespace bellfit::model
