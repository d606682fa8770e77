#pragma once

// Drawing one event of a model into its row.

#include <algorithm>
#include <array>
#include <vector>

#include "engine/ops/events.hpp"
#include "model/draw_between_gaps.hpp"
#include "model/formulas/sampler.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

struct Truth {
  double parameters[model::kMaxParameters];
  double share_below[model::kMaxComponents];  ///< of the components before this one
  double prepared[model::kMaxComponents][math::kMaxTriangle];

  Truth(const model::Layout& layout, const std::vector<double>& truth)
      : parameters{}, share_below{}, prepared{} {
    std::ranges::copy(truth, parameters);
    double total = 0;
    for (int k = 0; k < layout.component_count; ++k) {
      const model::Component& component = layout.components[k];
      share_below[k] = total;
      total += parameters[component.amplitude()];
      if (parameters[component.amplitude()] == 0) continue;
      model::Shapes::visit(component.shape, [&](auto shape) {
        shape.prepare_draw(layout, layout.bounds, parameters + component.first, nullptr, prepared[k]);
      });
    }
    for (double& share : share_below) share /= total;
  }
};

/// What the two kinds of model draw from and to. Each has `choose(random)`, which gives one of `choices()`;
/// `chooses()`, which says whether that takes a random number; and `with_choice(choice, function)`,
/// which hands the function a `draw(random, row)` for it.
struct Drawer {
  const model::Layout* layout;
  Columns<double> events;
  Columns<double> pool;

  BELLFIT_INLINE void copy_errors(std::int64_t source, std::int64_t row, double* errors) const {
    for (int entry = 0; entry < math::triangle(layout->columns); ++entry)
      events.covariance[entry][row] = errors[entry] = pool.covariance[entry][source];
  }
  /// Rounding may have crossed an end.
  BELLFIT_INLINE void store(int columns, const Interval* box, const double* x, std::int64_t row) const {
    BELLFIT_UNROLL_ON_GPU
    for (int c = 0; c < columns; ++c) events.values[c][row] = math::clamp(x[c], box[c].lo, box[c].hi);
  }
};

/// D is the number of columns of a model that has neither errors nor gaps, and whose bounded columns come
/// first; or 0 for any model.
template <int D>
struct ShapeDrawer : Drawer {
  std::int64_t pool_size;
  const Truth* truth;

  /// How many random numbers an event usually takes.
  BELLFIT_INLINE int usual_numbers() const { return 2 * model::columns_of<D>(*layout); }
  BELLFIT_INLINE int choices() const { return layout->component_count; }
  BELLFIT_INLINE bool chooses() const { return choices() > 1; }
  BELLFIT_INLINE int choose(math::Random& random) const {
    const double share = chooses() ? random.uniform() : 0;
    int component = 0;
    for (int k = 1; k < choices(); ++k) component += share >= truth->share_below[k] ? 1 : 0;
    return component;
  }

  template <class Function>
  BELLFIT_INLINE void with_choice(int k, const Function& function) const {
    const double* parameters = truth->parameters + layout->components[k].first;
    model::Shapes::visit(layout->components[k].shape, [&]<class Shape>(Shape shape) BELLFIT_INLINE_IN_LEAF {
      if constexpr (D == 0) {
        function([&](math::Random& random, std::int64_t row) {
          draw_any(shape, parameters, truth->prepared[k], random, row);
        });
      } else if constexpr (D <= Shape::kMostColumns) {
        // No store can change these copies, so what follows from them alone is computed once.
        const auto set =
            copy_of<math::max(model::GaussIndex{D}.count(), int{model::CrystalBall::kCount})>(parameters);
        const auto prepared = copy_of<math::triangle(D)>(truth->prepared[k]);
        const auto box = copy_of<D>(layout->bounds);
        function([&](math::Random& random, std::int64_t row) BELLFIT_INLINE_IN_LEAF {
          double x[D];
          shape.template draw<D>(*layout, box.data(), set.data(), prepared.data(), random, x);
          store(D, box.data(), x, row);
        });
      }
    });
  }

  template <int Count, class T>
  BELLFIT_INLINE static std::array<T, Count> copy_of(const T* values) {
    std::array<T, Count> copy;
    for (int i = 0; i < Count; ++i) copy[i] = values[i];
    return copy;
  }

  template <class Shape>
  BELLFIT_OUTLINED void draw_any(Shape shape, const double* parameters, const double* prepared,
                                 math::Random random, std::int64_t row) const {
    double x[kMaxColumns];
    double errors[math::kMaxTriangle];
    double own[math::kMaxTriangle];
    if (layout->errors) {
      copy_errors(random.below(pool_size), row, errors);
      shape.prepare_draw(*layout, layout->bounds, parameters, errors, own);
      prepared = own;
    }
    if (layout->window.has_gaps) {
      model::draw_between_gaps(shape, *layout, parameters, layout->errors ? errors : nullptr, prepared,
                               random, x);
    } else {
      shape.template draw<0>(*layout, layout->bounds, parameters, prepared, random, x);
    }
    store(layout->columns, layout->bounds, x, row);
  }
};

/// Its choice is the component, unless the components' shares depend on the row that is drawn from the pool.
struct FormulaDrawer : Drawer {
  BELLFIT_INLINE const model::Sampler& sampler() const { return *(*layout)[layout->sampler]; }
  BELLFIT_INLINE bool has_rows() const { return sampler().row_count > 1; }

  BELLFIT_INLINE static int usual_numbers() { return 2 + model::CellTable::kMostParts; }
  BELLFIT_INLINE int choices() const { return has_rows() ? 1 : layout->component_count; }
  BELLFIT_INLINE int choose(math::Random& random) const {
    return has_rows() ? 0 : model::draw_component(*layout, 0, random);
  }
  BELLFIT_INLINE bool chooses() const { return !has_rows(); }

  template <class Function>
  BELLFIT_INLINE void with_choice(int choice, const Function& function) const {
    function([&](math::Random& random, std::int64_t row) BELLFIT_INLINE_IN_LEAF {
      const std::int64_t tabulated = has_rows() ? random.below(sampler().row_count) : 0;
      const int component = has_rows() ? model::draw_component(*layout, tabulated, random) : choice;
      const std::int64_t source = (*layout)[sampler().rows][tabulated];
      double errors[math::kMaxTriangle];
      if (layout->errors) copy_errors(source, row, errors);
      for (int c = 0; c < layout->covariates; ++c) events.covariates[c][row] = pool.covariates[c][source];
      double x[kMaxColumns];
      model::draw_from_formulas(*layout, component, tabulated, errors, random, x);
      store(layout->columns, layout->bounds, x, row);
    });
  }
};

}  // namespace bellfit::engine::BELLFIT_SYSTEM
