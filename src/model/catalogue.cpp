#include "model/catalogue.hpp"

#include "model/mixture.hpp"

namespace bellfit::model {

std::span<const ShapeInfo> shape_catalogue() {
  static const std::vector<ShapeInfo> catalogue = [] {
    std::vector<ShapeInfo> shapes;
    for (int place = 0; place < Shapes::kCount; ++place) {
      Shapes::visit(place, [&]<class S>(S) {
        shapes.push_back(
            {S::kName, S::kIsPeak, S::kTakesErrors, S::kNeedsWindow, S::kMostColumns, &S::parameters});
      });
    }
    return shapes;
  }();
  return catalogue;
}

double log_mass_in(std::span<const Interval> box, const Layout& layout, int component,
                   std::span<const double> parameters, std::span<const double> error_covariance) {
  double log_mass = 0;
  Shapes::visit(layout.components[component].shape, [&](auto shape) {
    log_mass = shape.log_mass(layout, parameters.data() + layout.components[component].first,
                              error_covariance.empty() ? nullptr : error_covariance.data(), box.data());
  });
  return log_mass;
}

}  // namespace bellfit::model
