#pragma once

// The rough fit's loops over a sketch. A template's D of 0 means any number of columns.

#include "starts/rough.hpp"
#include "starts/sketch.hpp"

namespace bellfit::starts {

/// No density falls by more powers of 2, so that products of them stay normal numbers.
inline constexpr double kDeepestFall = 600;

/// A peak at the points of a sketch.
template <int D, bool Errors>
class PeakTerm {
 public:
  static constexpr int kColumns = D > 0 ? D : kMaxColumns;
  static constexpr int kEntries = math::triangle(kColumns);

  /// `precision` is the inverse of its covariance, and is not used with errors.
  BELLFIT_INLINE PeakTerm(const Sketch& sketch, Rough peak, const double* precision)
      : places_(sketch.places), blurs_(sketch.blurs), pitch_(sketch.pitch), columns_(sketch.columns) {
    for (int c = 0; c < columns(); ++c) centre_[c] = peak.centre(c);
    for (int entry = 0; entry < math::triangle(columns()); ++entry)
      matrix_[entry] = Errors ? (&peak.variance(0))[entry] : precision[entry];
  }
  BELLFIT_INLINE int columns() const { return D > 0 ? D : columns_; }

  /// Up to a constant. Of a cell it is the geometric mean over its events, which keeps EM from going
  /// downhill.
  template <bool Softens>
  BELLFIT_INLINE double density(std::int64_t i, double level) const {
    double quadratic = 0;
    double factor = 1;
    if constexpr (Errors) {
      double lower[kEntries], whitened[kColumns];
      whiten(i, lower, whitened);
      for (int c = 0; c < columns(); ++c) {
        quadratic += math::square(whitened[c]);
        factor *= lower[math::lower(c, c)];
      }
    } else {
      each_entry([&](int entry, int a, int b) {
        quadratic += (a == b ? 1 : 2) * matrix_[entry] * (offset(a, i) * offset(b, i) + blur(entry, i));
      });
    }
    const double fall = quadratic * (math::kLog2E / 2);
    return factor * math::fast_exp2(level - (Softens ? softened(fall) : math::min(fall, kDeepestFall)));
  }

  /// 1, the offset from the centre, and its square. With errors they are those expected of the true value.
  BELLFIT_INLINE void moments(std::int64_t i, double weight, double* terms) const {
    terms[0] = weight;
    double shift[kColumns];
    [[maybe_unused]] double gain[kColumns][kColumns];  // the covariance, whitened on one side
    if constexpr (Errors) {
      double lower[kEntries], whitened[kColumns];
      whiten(i, lower, whitened);
      for (int a = 0; a < columns(); ++a) {
        solve(lower, gain[a], [&](int b) { return matrix_[math::symmetric(a, b)]; });
        shift[a] = dot(gain[a], whitened);
      }
    }
    for (int c = 0; c < columns(); ++c) {
      if constexpr (!Errors) shift[c] = offset(c, i);
      terms[1 + c] = weight * shift[c];
    }
    each_entry([&](int entry, int a, int b) {
      const double unknown = Errors ? matrix_[entry] - dot(gain[a], gain[b]) : blur(entry, i);
      terms[1 + columns() + entry] = weight * (shift[a] * shift[b] + unknown);
    });
  }

 private:
  /// Far out, the fall in powers of 2 levels off before it underflows, so that a point which all peaks miss
  /// still goes to the nearest.
  BELLFIT_INLINE static double softened(double fall) {
    constexpr double kExact = 200;
    constexpr double kFurther = kDeepestFall - kExact;
    constexpr double kHalfway = 4000;
    const double beyond = math::max(fall - kExact, 0.0);
    return math::min(fall, kExact) + kFurther * beyond * math::fast_reciprocal(beyond + kHalfway);
  }

  template <class Function>
  BELLFIT_INLINE void each_entry(const Function& function) const {
    for (int a = 0; a < columns(); ++a) {
      for (int b = 0; b <= a; ++b) function(math::lower(a, b), a, b);
    }
  }
  BELLFIT_INLINE double offset(int c, std::int64_t i) const { return places_[c * pitch_ + i] - centre_[c]; }
  BELLFIT_INLINE double blur(int entry, std::int64_t i) const { return blurs_[entry * pitch_ + i]; }
  BELLFIT_INLINE double dot(const double* a, const double* b) const {
    double sum = 0;
    for (int c = 0; c < columns(); ++c) sum += a[c] * b[c];
    return sum;
  }
  /// `lower` is a result of math::factorise.
  template <class Entry>
  BELLFIT_INLINE void solve(const double* lower, double* result, const Entry& entry) const {
    for (int a = 0; a < columns(); ++a) {
      double rest = entry(a);
      for (int b = 0; b < a; ++b) rest -= lower[math::lower(a, b)] * result[b];
      result[a] = rest * lower[math::lower(a, a)];
    }
  }
  BELLFIT_INLINE void whiten(std::int64_t i, double* lower, double* whitened) const {
    each_entry([&](int entry, int a, int b) {
      double rest = matrix_[entry] + blur(entry, i);
      for (int k = 0; k < b; ++k) rest -= lower[math::lower(a, k)] * lower[math::lower(b, k)];
      lower[entry] = a == b ? math::inverse_sqrt(rest) : rest * lower[math::lower(b, b)];
    });
    solve(lower, whitened, [&](int c) { return offset(c, i); });
  }

  const double* places_;
  const double* blurs_;
  std::int64_t pitch_;
  double centre_[kColumns] = {};
  double matrix_[kEntries] = {};
  int columns_;  ///< last, since nvcc 12.0 clears an array that follows padding with misaligned stores
};

/// Calls `function<D, Errors>()` for the code that suits the sketch.
template <class Function>
BELLFIT_INLINE void with_form(const Sketch& sketch, const Function& function) {
  if (sketch.columns == 1)
    return sketch.has_errors ? function.template operator()<1, true>()
                             : function.template operator()<1, false>();
  if (sketch.has_errors) return function.template operator()<0, true>();
  sketch.columns == 2 ? function.template operator()<2, false>() : function.template operator()<0, false>();
}

/// `level` is the logarithm of its constant factor, in base 2.
template <int D, bool Errors>
BELLFIT_SHARED_LEAF void render_peak(ProblemThreads threads, const Sketch& sketch, Rough peak,
                                     const double* precision, double level, bool has_background,
                                     double* density) {
  const PeakTerm<D, Errors> term(sketch, peak, precision);
  math::each_in_vectors(threads, has_background ? sketch.count : 0,
                        [&](std::int64_t i) { density[i] = term.template density<false>(i, level); });
  math::each_in_vectors(threads, has_background ? 0 : sketch.count,
                        [&](std::int64_t i) { density[i] = term.template density<true>(i, level); });
}

/// Writes the sums of PeakTerm::moments over the events that are the component's.
template <int D, bool Errors>
BELLFIT_SHARED_LEAF void sum_moments(ProblemThreads threads, const Sketch& sketch, Rough peak,
                                     const double* density, const double* weight_over_total,
                                     double* moments) {
  using Term = PeakTerm<D, Errors>;
  const Term term(sketch, peak, &peak.variance(0));
  double sums[1 + Term::kColumns + Term::kEntries];
  const int count = Rough::size(term.columns());
  math::add_up(threads, sketch.count, sums, count, [&](std::int64_t i, double* terms) {
    term.moments(i, density[i] * weight_over_total[i], terms);
  });
  threads.once([&] {
    for (int n = 0; n < count; ++n) moments[n] = sums[n];
  });
}

BELLFIT_INLINE double background_density(double exponent) {
  return math::fast_exp2(math::clamp(exponent, -kDeepestFall, kDeepestFall));
}

template <int D>
BELLFIT_SHARED_LEAF void render_background(ProblemThreads threads, const Sketch& sketch, Rough background,
                                           double level, double* density) {
  const int columns = D > 0 ? D : sketch.columns;
  const double* places = sketch.places;
  const std::int64_t pitch = sketch.pitch;
  double slope[D > 0 ? D : kMaxColumns];
  bool is_level = true;
  for (int c = 0; c < columns; ++c) {
    slope[c] = background.slope(c) * math::kLog2E;
    is_level &= slope[c] == 0;
  }
  if (is_level) {
    const double height = background_density(level);
    return math::each_in_vectors(threads, sketch.count, [&](std::int64_t i) { density[i] = height; });
  }
  math::each_in_vectors(threads, sketch.count, [&](std::int64_t i) {
    double exponent = level;
    for (int c = 0; c < columns; ++c) exponent += slope[c] * places[c * pitch + i];
    density[i] = background_density(exponent);
  });
}

/// Writes the number of a background's events, and the sums of their places.
template <int D>
BELLFIT_SHARED_LEAF void sum_places(ProblemThreads threads, const Sketch& sketch, const double* density,
                                    const double* weight_over_total, double* moments) {
  const int columns = D > 0 ? D : sketch.columns;
  const double* places = sketch.places;
  const std::int64_t pitch = sketch.pitch;
  double sums[1 + (D > 0 ? D : kMaxColumns)];
  math::add_up(threads, sketch.count, sums, 1 + columns, [&](std::int64_t i, double* terms) {
    terms[0] = density[i] * weight_over_total[i];
    for (int c = 0; c < columns; ++c) terms[1 + c] = terms[0] * places[c * pitch + i];
  });
  threads.once([&] {
    for (int n = 0; n <= columns; ++n) moments[n] = sums[n];
  });
}

/// Adds up the densities of the slots that have a bit in `slots`. With `Scores`, returns the sum of weight *
/// log(total).
template <bool Scores>
BELLFIT_SHARED_LEAF double sum_densities(ProblemThreads threads, const Sketch& sketch,
                                         const double* densities, unsigned slots, double* total,
                                         double* weight_over_total) {
  constexpr double kLeast = 0x1p-900;
  const double* weight = sketch.weight;
  const auto each_row = [&, pitch = sketch.pitch](const auto& function) {
    const double* row = densities;
    for (unsigned left = slots; left != 0; left >>= 1, row += pitch) {
      if ((left & 1U) != 0) function(row);
    }
  };
#ifdef __CUDACC__
  // A GPU's thread waits for memory once in each loop, so it has only one.
  const auto total_at = [&](std::int64_t i) {
    double own = kLeast;
    each_row([&](const double* row) { own += row[i]; });
    return own;
  };
#else
  math::each_in_vectors(threads, sketch.count, [&](std::int64_t i) { total[i] = kLeast; });
  each_row([&](const double* row) {
    math::each_in_vectors(threads, sketch.count, [&](std::int64_t i) { total[i] += row[i]; });
  });
  const auto total_at = [&](std::int64_t i) { return total[i]; };
#endif
  double sum[1] = {};
  math::add_up(threads, sketch.count, sum, Scores ? 1 : 0, [&](std::int64_t i, double* term) {
    const double events = weight[i];
    const double own = total_at(i);
    total[i] = own;
    weight_over_total[i] = events * math::fast_reciprocal(own);
    if constexpr (Scores) *term = events * math::fast_log(own) + 0 * own;  // NaN stays so.
  });
  return sum[0];
}

}  // namespace bellfit::starts
