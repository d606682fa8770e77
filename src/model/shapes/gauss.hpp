#pragma once

#include "math/draw.hpp"
#include "model/shapes/gauss_moments.hpp"
#include "model/shapes/gauss_term.hpp"

namespace bellfit::model {

/// The multivariate normal. GaussTerm lists its constants. With errors it has no extras. Without, they are
/// what each local's score loses to W and to the window, then W, then the window's Truncation::derivatives.
struct Gauss : ShapeDefaults {
  static constexpr ErrorsAre kErrors = ErrorsAre::kConvolved;

  static constexpr int constant_count(const Structure& structure) {
    return GaussIndex{structure.columns}.count() + (structure.errors ? structure.columns : 0);
  }
  static constexpr int extra_count(const Structure& structure) {
    return structure.errors
               ? 0
               : window_extras(structure.columns) + Truncation::derivative_count(structure.window);
  }
  static constexpr bool has_curvature_rows(const Structure& structure) { return structure.errors; }
  static constexpr int spare_rows(const Structure& structure) {
    return structure.errors ? math::triangle(structure.columns) : 0;
  }

  template <class Real, int D, bool Errors>
  using Term = GaussTerm<Real, D, Errors>;

  BELLFIT_HD static Prepared prepare(const Frame& frame, Vector parameters, Vector constants) {
    double set[kMaxShapeParameters];
    for (int i = 0; i < GaussIndex{frame.columns()}.count(); ++i) set[i] = parameters[i];
    for (int c = 0; c < frame.columns(); ++c) {
      if (!std::isfinite(set[c])) return {};
      constants[c] = set[c];
    }
    return frame.structure.errors ? prepare_with_errors(frame, set, constants)
                                  : prepare_exact(frame, set, constants);
  }

  BELLFIT_HD static void prepare_extras(const Frame& frame, Vector parameters, Vector constants,
                                        Vector extras) {
    if (frame.structure.errors) return;
    const Window& window = frame.structure.window;
    const GaussIndex index{frame.columns()};
    const Truncation truncation = truncation_of(frame, parameters);
    double table[Truncation::kMostDerivatives];
    truncation.derivatives(truncation.log_mass(), table);
    for (int i = 0; i < Truncation::derivative_count(window); ++i)
      extras[window_extras(index.columns) + i] = table[i];
    index.each_local([&](int i, unsigned orders) { extras[i] = mass_derivative(window, table, orders); });
    for (int a = 0; a < index.columns; ++a) {
      for (int b = 0; b <= a; ++b) {
        const double precision =
            math::gram_entry(index.columns, constants + index.columns, a, b) * (2 * math::kLn2);
        extras[index.count() + math::lower(a, b)] = precision;
        extras[index.entry(a, b)] += precision;
      }
    }
  }

  template <int D, bool Errors, class TileThreads, class Real, class Events>
  BELLFIT_INLINE static void differentiate(const TileThreads& tile, math::Fields<Real> constants,
                                           math::Fields<Real> extras, const Events& events,
                                           ShapeRows<Real> rows) {
    constexpr GaussIndex kIndex{D};
    const Term<Real, D, Errors> term(constants, 0);
    const Rows<Real> precisions = rows.curvature + math::triangle(kIndex.count());
    tile.each([&](int lane) {
      Real v[D];
      [[maybe_unused]] Real precision[math::triangle(D)];
      if constexpr (Errors) {
        term.pull(events(lane), v, precision);
      } else {
        term.pull(events(lane), v);
      }
      BELLFIT_UNROLL
      for (int a = 0; a < D; ++a) {
        rows.score(a, lane) = Errors ? v[a] : v[a] - extras[a];
        BELLFIT_UNROLL
        for (int b = 0; b <= a; ++b) {
          const int ab = GaussIndex{D}.entry(a, b);
          rows.score(ab, lane) = v[a] * v[b] - (Errors ? precision[math::lower(a, b)] : extras[ab]);
          if constexpr (Errors) precisions(math::lower(a, b), lane) = precision[math::lower(a, b)];
        }
      }
    });
    if (Errors && rows.wants_curvature) {
      gauss_curvatures(tile, D, 1, rows.score, precisions,
                       [&](int i, int j, int lane, Real h) { rows.curvature(math::lower(i, j), lane) = h; });
    }
  }

  template <int D>
  BELLFIT_INLINE static void renormalise(const Layout& layout, Vector constants,
                                         const Event<double, D, true>& event, double& exponent,
                                         const ShapeRows<double>* rows, int lane) {
    exponent -= math::kLog2E * log_mass_of_event(layout, constants, event.covariance, rows, lane);
  }

  BELLFIT_HD static void add_curvature(const Structure& structure, Vector, Vector extras, double weight,
                                       Vector scores, Matrix hessian) {
    if (structure.errors) return;
    const GaussIndex index{structure.columns};
    const Vector table = extras + window_extras(index.columns);
    double unwindowed[kMaxShapeParameters];
    index.each_local([&](int i, unsigned orders) {
      unwindowed[i] = scores[i] + weight * mass_derivative(structure.window, table, orders);
    });
    gauss_curvatures(
        OneEventTile{}, index.columns, weight, [&](int i, int) { return unwindowed[i]; },
        [&](int entry, int) { return extras[index.count() + entry]; },
        [&](int i, int j, int, double h) { hessian.add_symmetric(i, j, h); });
    if (structure.window.count == 0) return;
    each_log_mass_curvature(structure, table,
                            [&](int i, int j, double h) { hessian.add_symmetric(i, j, -weight * h); });
  }

  /// The locals are sigma_a^2 / 2 and rho_ab sigma_a sigma_b.
  BELLFIT_HD static void pull_back(int columns, Vector parameters, math::Line by) {
    const GaussIndex index{columns};
    const Vector sigma = parameters + columns;
    for (int a = 0; a < columns; ++a) {
      double sum = 0;
      for (int b = 0; b < columns; ++b) {
        const int ab = index.entry(a, b);
        if (sigma[b] != 0) sum += (a == b ? 1 : parameters[ab]) * sigma[b] * by[ab];
      }
      by[columns + a] = sum;
    }
    for (int a = 0; a < columns; ++a) {
      for (int b = 0; b < a; ++b) by[index.entry(a, b)] *= sigma[a] * sigma[b];
    }
  }

  BELLFIT_HD static void add_bending(int columns, Vector parameters, Vector gradient, Matrix hessian) {
    for (int a = 0; a < columns; ++a) {
      hessian(columns + a, columns + a) += gradient[columns + a];
      for (int b = 0; b < a; ++b) {
        const int ab = GaussIndex{columns}.entry(a, b);
        hessian.add_symmetric(columns + a, columns + b, gradient[ab] * parameters[ab]);
        hessian.add_symmetric(columns + a, ab, gradient[ab] * parameters[columns + b]);
        hessian.add_symmetric(columns + b, ab, gradient[ab] * parameters[columns + a]);
      }
    }
  }

  BELLFIT_HD static void start(const Frame& frame, const Guess& guess, Vector parameters) {
    const int columns = frame.columns();
    for (int c = 0; c < columns; ++c) {
      const double error = frame.typical_error(c);
      const double width = guess.width[c];
      parameters[c] = guess.centre[c];
      parameters[columns + c] =
          error > 0 ? math::max(std::sqrt(math::max(width * width - error * error, 0.0)), 0.3 * error)
                    : width;
    }
    for (int pair = 0; pair < math::triangle(columns - 1); ++pair)
      parameters[2 * columns + pair] = guess.rho[pair];
  }

  /// The covariance's Cholesky factor, with the bounded columns first, so that only the first normals that it
  /// multiplies are truncated.
  BELLFIT_HD static void prepare_draw(const Layout& layout, const Interval*, const double* set,
                                      const double* errors, double* factor) {
    for (int row = 0; row < layout.columns; ++row) {
      for (int column = 0; column <= row; ++column) {
        double rest =
            covariance_of(layout, set, errors, drawn_column(layout, row), drawn_column(layout, column));
        for (int k = 0; k < column; ++k) rest -= factor[math::lower(row, k)] * factor[math::lower(column, k)];
        const double pivot =
            column == row ? std::sqrt(math::max(rest, 0.0)) : factor[math::lower(column, column)];
        factor[math::lower(row, column)] = column == row || pivot == 0 ? pivot : rest / pivot;
      }
    }
  }

  template <int D>
  BELLFIT_INLINE static void draw(const Layout& layout, const Interval* box, const double* set,
                                  const double* factor, math::Random& random, double* x) {
    const Window& window = layout.window;
    double z[D > 0 ? D : kMaxColumns];
    BELLFIT_UNROLL_ON_GPU
    for (int row = 0; row < columns_of<D>(layout); ++row) {
      const int c = D > 0 ? row : drawn_column(layout, row);
      const double width = factor[math::lower(row, row)];
      double centre = set[c];
      for (int k = 0; k < row; ++k) centre += factor[math::lower(row, k)] * z[k];
      if (row >= window.count || width == 0) {
        z[row] = random.normal();
      } else {
        const auto span = math::Span::of(box[c].lo, box[c].hi, centre, width);
        const bool is_paired = D != 1 && row == 0 && window.count == 2 && factor[1] != 0 && factor[2] != 0;
        z[row] = is_paired ? draw_first_of_pair(D > 0 ? 1 : window.column[1], box, set, factor, span, random)
                           : math::draw_normal(random, span);
      }
      x[c] = centre + width * z[row];
    }
  }

  BELLFIT_HD static double log_mass(const Layout& layout, const double* set, const double* errors,
                                    const Interval* box) {
    Window window;
    for (int c = 0; c < layout.columns; ++c) {
      if (std::isfinite(box[c].lo) || std::isfinite(box[c].hi)) window.column[window.count++] = c;
    }
    return truncation_by(window, {box}, set,
                         [&](int a, int b) { return covariance_of(layout, set, errors, a, b); })
        .log_mass();
  }

 private:
  BELLFIT_HD static constexpr int window_extras(int columns) {
    return GaussIndex{columns}.count() + math::triangle(columns);
  }

  template <class Set>
  BELLFIT_HD static Truncation truncation_of(const Frame& frame, const Set& set) {
    const GaussIndex index{frame.columns()};
    return {frame.structure.window,
            {frame.layout.bounds, frame.layout.segments},
            set,
            [&](int c) { return set[index.columns + c]; },
            [&](int a, int b) { return set[index.entry(a, b)]; }};
  }
  template <class Means, class Covariance>
  BELLFIT_HD static Truncation truncation_by(const Window& window, Truncation::Region region,
                                             const Means& means, const Covariance& covariance) {
    const auto sigma = [&](int c) { return std::sqrt(covariance(c, c)); };
    return {window, region, means, sigma,
            [&](int a, int b) { return covariance(a, b) / (sigma(a) * sigma(b)); }};
  }

  /// A correlation does not matter, and may be missing, where a width is 0.
  BELLFIT_HD static double covariance_of(const Layout& layout, const double* set, const double* errors, int a,
                                         int b) {
    const double widths = set[layout.columns + a] * set[layout.columns + b];
    const double intrinsic =
        a == b || widths == 0 ? widths : widths * set[GaussIndex{layout.columns}.entry(a, b)];
    return intrinsic + (errors != nullptr ? errors[math::symmetric(a, b)] : 0);
  }

  BELLFIT_HD static Prepared prepare_exact(const Frame& frame, const double* set, Vector constants) {
    const int columns = frame.columns();
    double whitening[math::kMaxTriangle];
    if (!make_whitening(columns, set + columns, set + 2 * columns, whitening)) return {};
    Prepared prepared{log_gauss_peak(columns, whitening, 1) - truncation_of(frame, set).log_mass()};
    for (int row = 0; row < columns; ++row) {
      double reach = 0;
      for (int c = 0; c <= row; ++c) {
        const double entry = whitening[math::lower(row, c)];
        constants[columns + math::lower(row, c)] = entry * kRootHalfLog2E;
        reach +=
            std::abs(entry) * (std::abs(set[c] - frame.events.origin(c)) + (c < row ? set[columns + c] : 0));
      }
      prepared.suits_float &= reach < kFloatReach;
    }
    return prepared;
  }

  BELLFIT_HD static Prepared prepare_with_errors(const Frame& frame, double* set, Vector constants) {
    const GaussIndex index{frame.columns()};
    const double* sigma = set + index.columns;
    const Summary errors = frame.error_variances;
    Prepared prepared{0, /*suits_float=*/frame.layout.optional_columns == 0};
    for (int a = 0; a < index.columns; ++a) {
      if (!(sigma[a] >= 0 && sigma[a] < 1e150)) return {};
      for (int b = 0; b <= a; ++b) {
        if (b < a && sigma[a] * sigma[b] == 0) set[index.entry(a, b)] = 0;
        constants[index.columns + math::lower(a, b)] = covariance_of(frame.layout, set, nullptr, a, b);
      }
      const double variance = math::square(sigma[a]);
      const double unit =
          frame.events.is_empty() ? 1 : std::sqrt(variance + math::square(frame.typical_error(a)));
      constants[index.count() + a] = unit;
      prepared.log_peak -= std::log(unit) + math::kLogSqrtTwoPi;
      prepared.suits_float &=
          std::abs(set[a] - frame.events.origin(a)) < kFloatReach * std::sqrt(variance + errors.lo(a));
    }
    if (!math::is_semidefinite_correlation(index.columns, set + 2 * index.columns)) return {};
    const auto widest = [&](int a, int b) { return a == b ? math::square(sigma[a]) + errors.hi(a) : 0; };
    prepared.needs_renormalising =
        !truncation_by(frame.structure.window, {frame.layout.bounds, frame.layout.segments}, set, widest)
             .holds_all();
    return prepared;
  }

  /// Also takes the log mass's derivatives off the event's rows.
  BELLFIT_OUTLINED static double log_mass_of_event(const Layout& layout, Vector constants,
                                                   const double* errors, const ShapeRows<double>* rows,
                                                   int lane) {
    const Truncation truncation =
        truncation_by(layout.window, {layout.bounds, layout.segments}, constants, [&](int a, int b) {
          return constants[layout.columns + math::lower(a, b)] + errors[math::lower(a, b)];
        });
    if (truncation.holds_all()) return 0;
    const double log_mass = truncation.log_mass();
    if (rows == nullptr) return log_mass;
    double table[Truncation::kMostDerivatives];
    truncation.derivatives(log_mass, table);
    GaussIndex{layout.columns}.each_local([&](int i, unsigned orders) {
      rows->score(i, lane) -= mass_derivative(layout.window, table, orders);
    });
    if (rows->wants_curvature) {
      each_log_mass_curvature(layout, table,
                              [&](int i, int j, double h) { rows->curvature(math::lower(i, j), lane) -= h; });
    }
    return log_mass;
  }

  /// The bounded columns in order, then the others.
  BELLFIT_HD static int drawn_column(const Layout& layout, int place) {
    const Window& window = layout.window;
    if (place < window.count) return window.column[place];
    int column = place - window.count;
    for (int i = 0; i < window.count; ++i) column += window.column[i] <= column ? 1 : 0;
    return column;
  }

  /// The first of two bounded, correlated columns, whose density the bounds of the second, c, bend.
  BELLFIT_INLINE static double draw_first_of_pair(int c, const Interval* box, const double* set,
                                                  const double* factor, math::Span first,
                                                  math::Random& random) {
    const double sigma = std::hypot(factor[1], factor[2]);
    const auto second = math::Span::of(box[c].lo, box[c].hi, set[c], sigma);
    for (int attempt = 0; attempt < 8; ++attempt) {
      const double z = math::draw_normal(random, first);
      const double other = (factor[1] * z + factor[2] * random.normal()) / sigma;
      if (other >= second.lo && other <= second.hi) return z;
    }
    math::Random copy = random;  // The stream itself may then stay in registers.
    const double z = draw_first_exactly(copy, first, second, factor[1] / sigma);
    random = copy;
    return z;
  }
  BELLFIT_OUTLINED static double draw_first_exactly(math::Random& random, math::Span first, math::Span second,
                                                    double rho) {
    return math::draw_x(random, math::Rectangle(first, second, rho));
  }
};

}  // namespace bellfit::model
