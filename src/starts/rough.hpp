#pragma once

// The search knows no formulas. To it every peak is a Gaussian and every background an exponential or a
// template, which says roughly where a component's events are and how many. Units are the Sketch's.

#include "math/vector_loops.hpp"
#include "starts/survey.hpp"

namespace bellfit::starts {

/// One component, in memory that the threads share. A background has slopes in the centre's place.
struct Rough {
  double* fields;
  int columns;

  BELLFIT_INLINE static int size(int columns) { return 1 + columns + math::triangle(columns); }
  /// Of the events; 0 while it is not in the mixture.
  BELLFIT_INLINE double& share() const { return fields[0]; }
  BELLFIT_INLINE bool is_in() const { return share() > 0; }
  BELLFIT_INLINE double& centre(int c) const { return fields[1 + c]; }
  BELLFIT_INLINE double& slope(int c) const { return centre(c); }
  BELLFIT_INLINE double& covariance(int a, int b) const {
    return fields[1 + columns + math::symmetric(a, b)];
  }
  BELLFIT_INLINE double& variance(int c) const { return covariance(c, c); }
  BELLFIT_INLINE double width(int c) const { return std::sqrt(variance(c)); }
  BELLFIT_INLINE double correlation(int a, int b) const { return covariance(a, b) / (width(a) * width(b)); }

  // These take one thread.

  BELLFIT_HD void assign(Rough other) const {
    for (int i = 0; i < size(columns); ++i) fields[i] = other.fields[i];
  }
  BELLFIT_HD void widen(double factor) const {
    for (int i = 1 + columns; i < size(columns); ++i) fields[i] *= factor * factor;
  }
  /// Keeps the correlations.
  BELLFIT_HD void set_width(int c, double wanted) const {
    const double factor = wanted / width(c);
    for (int other = 0; other < columns; ++other)
      covariance(c, other) = other == c ? wanted * wanted : covariance(c, other) * factor;
  }
  /// The widths go to their geometric means.
  BELLFIT_HD void meet_halfway(Rough other) const {
    double widths[kMaxColumns];
    for (int c = 0; c < columns; ++c) widths[c] = std::sqrt(width(c) * other.width(c));
    for (int i = 0; i < size(columns); ++i) fields[i] = (fields[i] + other.fields[i]) / 2;
    for (int c = 0; c < columns; ++c) set_width(c, widths[c]);
  }
  /// Becomes the Gaussian with the moments of both.
  BELLFIT_HD void absorb(Rough other) const {
    const double part = other.share() / (share() + other.share());
    for (int a = 0; a < columns; ++a) {
      for (int b = 0; b <= a; ++b) {
        const double apart = (other.centre(a) - centre(a)) * (other.centre(b) - centre(b));
        covariance(a, b) += part * (other.covariance(a, b) - covariance(a, b) + (1 - part) * apart);
      }
    }
    for (int c = 0; c < columns; ++c) centre(c) += part * (other.centre(c) - centre(c));
    share() += other.share();
    other.share() = 0;
  }
  /// Squared, in the sum of the two's variances.
  BELLFIT_HD double distance2(Rough other) const {
    double sum = 0;
    for (int c = 0; c < columns; ++c)
      sum += math::square(centre(c) - other.centre(c)) / (variance(c) + other.variance(c));
    return sum;
  }
};

/// They stand for the bend of a background which is no exponential: two broad peaks, and two further slopes,
/// whose sum can follow a power law.
enum StandIn { kLowHump, kHighHump, kSteepSlope, kShallowSlope, kStandIns };

/// A Rough for each of the model's components, perhaps the stand-ins, and then a spare peak that no option
/// binds.
struct Mixture {
  double* fields;
  int columns;
  int slots;

  BELLFIT_INLINE int size() const { return slots * Rough::size(columns); }
  BELLFIT_INLINE int spare() const { return slots - 1; }
  BELLFIT_INLINE Rough operator[](int slot) const {
    return {fields + std::int64_t{slot} * Rough::size(columns), columns};
  }
  /// Of mixtures that follow each other in memory.
  BELLFIT_INLINE Mixture operator+(int mixtures) const {
    return {fields + std::int64_t{mixtures} * size(), columns, slots};
  }
  BELLFIT_INLINE void assign(ProblemThreads threads, Mixture other) const {
    threads.each(size(), [&](int i) { fields[i] = other.fields[i]; });
  }
};

/// Which slots of a Mixture are peaks, and which backgrounds have slopes.
class Kinds {
 public:
  BELLFIT_HD explicit Kinds(const Layout& layout) : peaks_(1U << layout.component_count) {
    if (curved_background(layout) != kNone) {
      peaks_ = (1U << kLowHump | 1U << kHighHump | 1U << kStandIns) << layout.component_count;
      slopes_ = (1U << kSteepSlope | 1U << kShallowSlope) << layout.component_count;
    }
    for (int k = 0; k < layout.component_count; ++k) {
      const Component& component = layout.components[k];
      peaks_ |= starts::is_peak(component) ? 1U << k : 0;
      slopes_ |= !starts::is_peak(component) && !layout.traits[k].is_drawn &&
                         (component.size > 0 || layout.traits[k].is_curved)
                     ? 1U << k
                     : 0;
    }
  }
  BELLFIT_INLINE bool is_peak(int slot) const { return (peaks_ >> slot & 1U) != 0; }
  BELLFIT_INLINE bool has_slope(int slot) const { return (slopes_ >> slot & 1U) != 0; }
  BELLFIT_INLINE bool has_background() const { return (peaks_ & (peaks_ + 1)) != 0; }
  BELLFIT_INLINE bool has_any_slope() const { return slopes_ != 0; }

 private:
  unsigned peaks_;
  unsigned slopes_ = 0;
};

}  // namespace bellfit::starts
