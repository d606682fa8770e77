#include "model/catalogue.hpp"

#include "model/mixture.hpp"

namespace bellfit::model {

std::span<const ShapeInfo> shape_catalogue() {
  static const std::vector<ShapeInfo> catalogue = [] {
    std::vector<ShapeInfo> shapes;
    for (int place = 0; place < Shapes::kCount; ++place) {
      Shapes::visit(place, [&]<class S>(S) {
        shapes.push_back({S::kName, S::kIsPeak, takes_errors<S>, S::kErrors == ErrorsAre::kConvolved,
                          S::kNeedsWindow, S::kMostColumns, &S::parameters});
      });
    }
    return shapes;
  }();
  return catalogue;
}

double log_mass_in(std::span<const Interval> box, const Layout& layout, int component,
                   std::span<const double> parameters, std::span<const double> error_covariance) {
  const double* own = parameters.data() + layout.components[component].first;
  const double* errors = error_covariance.empty() ? nullptr : error_covariance.data();
  double log_mass = -math::kInfinity;
  Shapes::visit(layout.components[component].shape, [&](auto shape) {
    if (!layout.window.has_gaps) {
      log_mass = shape.log_mass(layout, own, errors, box.data());
      return;
    }
    each_box(layout, box.data(), [&](const Interval* part) {
      log_mass = log_sum(log_mass, shape.log_mass(layout, own, errors, part));
    });
  });
  return log_mass;
}

}  // namespace bellfit::model
