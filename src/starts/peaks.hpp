#pragma once

#include "starts/rough.hpp"

namespace bellfit::starts {

/// The slots of a model's peaks, and what the options say of their places. Those that may be only in one part
/// of the window come first, so that they choose first.
class Peaks {
 public:
  BELLFIT_HD explicit Peaks(const Layout& layout) : layout_(layout) {}

  BELLFIT_OUTLINED void begin(const Survey& survey) {
    const Interval extent = survey.frame.extent(0);
    for (int confined = 1; confined >= 0; --confined) {
      for (int k = 0; k < layout_.component_count; ++k) {
        if (!is_peak(layout_.components[k])) continue;
        const Interval allowed = survey.allowed(k, 0);
        if ((allowed.lo > extent.lo || allowed.hi < extent.hi) != (confined == 1)) continue;
        slots_[count_++] = k;
        given_ |= has_location(k) && !std::isnan(survey.frame.given(layout_.traits[k].first_location))
                      ? 1U << k
                      : 0;
      }
    }
  }

  BELLFIT_INLINE int count() const { return count_; }
  BELLFIT_INLINE int operator[](int i) const { return slots_[i]; }
  BELLFIT_INLINE bool have_background() const { return count_ < layout_.component_count; }

  /// Whether a peak's place is fixed, started, or goes with another's.
  BELLFIT_HD bool is_anchored(int slot) const {
    if (!has_location(slot)) return false;
    const int j = location(slot).variable;
    return is_given(slot) || j == kNone || layout_.variables[j].copies > 1;
  }
  /// Whether it must be where one of the mixture's peaks is.
  BELLFIT_HD bool shares_place(Mixture mixture, int slot) const {
    const int j = has_location(slot) ? location(slot).variable : kNone;
    return j != kNone && any([&](int other) {
             return mixture[other].is_in() && has_location(other) && location(other).variable == j;
           });
  }
  /// Whether a formula has put another peak on top of it, so that the two are as one.
  BELLFIT_HD bool carries_another(Mixture mixture, int slot) const {
    constexpr double kOnTop = 0.1;  // in Rough::distance2
    return any([&](int other) {
      return other != slot && is_placed_by_formula(other) && mixture[other].distance2(mixture[slot]) < kOnTop;
    });
  }
  /// Whether a peak that is free to move lies within that Rough::distance2 of another.
  BELLFIT_HD bool any_overlap(Mixture mixture, double reach) const {
    for (int i = 1; i < count_; ++i) {
      for (int other = 0; other < i; ++other) {
        if (mixture[slots_[i]].distance2(mixture[slots_[other]]) < reach && !is_anchored(slots_[i]))
          return true;
      }
    }
    return false;
  }
  BELLFIT_HD bool can_move() const {
    return any([&](int slot) { return !is_given(slot); });
  }
  BELLFIT_HD bool are_linked_by_formulas() const {
    return any([&](int slot) { return is_placed_by_formula(slot); });
  }
  /// Whether none could gain by trading places with another.
  BELLFIT_HD bool are_alike() const {
    return count_ == 1 ||
           (count_ > 1 && !any([&](int slot) { return !are_exchangeable(layout_, slots_[0], slot); }));
  }

  template <class Test>
  BELLFIT_INLINE bool any(const Test& test) const {
    for (int i = 0; i < count_; ++i) {
      if (test(slots_[i])) return true;
    }
    return false;
  }

 private:
  BELLFIT_INLINE bool has_location(int slot) const { return layout_.traits[slot].first_location != kNone; }
  BELLFIT_INLINE const model::Parameter& location(int slot) const {
    return layout_.parameters[layout_.traits[slot].first_location];
  }
  BELLFIT_INLINE bool is_placed_by_formula(int slot) const {
    return has_location(slot) && location(slot).formula != kNone;
  }
  BELLFIT_INLINE bool is_given(int slot) const { return (given_ >> slot & 1U) != 0; }

  const Layout& layout_;
  int slots_[model::kMaxComponents] = {};
  int count_ = 0;
  unsigned given_ = 0;
};

}  // namespace bellfit::starts
