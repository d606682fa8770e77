#pragma once

#include "model/shapes/crystal_ball.hpp"
#include "model/shapes/exponential.hpp"
#include "model/shapes/flat.hpp"
#include "model/shapes/gauss.hpp"

namespace bellfit::model {

template <Shape... All>
struct ShapeList {
  /// Calls `function(S{})` for the shape S at that place in the list.
  template <class Function>
  BELLFIT_INLINE static constexpr void visit(int shape, const Function& function) {
    int place = 0;
    (void)((shape == place++ && (function(All{}), true)) || ...);
  }
  static constexpr int kCount = sizeof...(All);

  template <class S>
  BELLFIT_HD static constexpr int place_of() {
    int place = 0;
    (void)((std::is_same_v<S, All> || (++place, false)) || ...);
    return place;
  }
};

/// In the order in which the catalogue begins. None of them can be negative.
using Shapes = ShapeList<Gauss, Flat, Exponential, CrystalBall>;

/// Whether code for the shape is needed in the kernel for these events.
template <class S, int D, bool Errors>
inline constexpr bool kApplies = D <= S::kMostColumns && (!Errors || takes_errors<S>);

}  // namespace bellfit::model
