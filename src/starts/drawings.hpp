#pragma once

// The one kind of shape that the search does know: a template, as a factor on a level background at each
// point of a sketch in one column. One that may move is put where it suits the events best.

#include "model/formulas/density_programs.hpp"
#include "starts/sketch.hpp"

namespace bellfit::starts {

class Drawings {
 public:
  BELLFIT_HD Drawings(const Layout& layout, const Sketch& sketch, Arena& arena)
      : layout_(layout),
        sketch_(sketch),
        rows_(arena.take(has_drawn(layout) ? layout.component_count * sketch.pitch : 0)),
        offsets_(arena.take(has_drawn(layout) ? layout.component_count : 0)) {}

  /// Once the sketch is drawn. `scratch` has room for twice its pitch.
  BELLFIT_OUTLINED void begin(const Survey& survey, double* scratch) const {
    for (int k = 0; k < layout_.component_count; ++k) {
      if (!layout_.traits[k].is_drawn) continue;
      const model::TemplateCurve curve = curve_of(survey.frame, k);
      const double given = given_offset(survey.frame, k);
      const double offset = std::isnan(given) ? best_offset(survey, curve, scratch) : given;
      const Placed placed(survey, sketch_, curve, offset);
      survey.frame.threads.once([&] { offsets_[k] = offset; });
      survey.frame.threads.each(sketch_.count, [&](int cell) { row(k)[cell] = placed.relative(cell); });
    }
  }

  BELLFIT_INLINE bool has(int slot) const {
    return slot < layout_.component_count && layout_.traits[slot].is_drawn;
  }
  BELLFIT_INLINE double* row(std::int64_t k) const { return rows_ + k * sketch_.pitch; }
  BELLFIT_HD model::Guess guess(const model::Frame& frame, int k) const {
    const int first = factor_of(k).table.curve_parameter;
    return {{frame.given(first + model::kTemplateCentre) + offsets_[k]},
            {frame.given(first + model::kTemplateWidth)},
            {}};
  }

 private:
  class Placed {
   public:
    BELLFIT_INLINE Placed(const Survey& survey, const Sketch& sketch, const model::TemplateCurve& curve,
                          double offset)
        : survey_(survey),
          sketch_(sketch),
          curve_(curve),
          offset_(offset),
          mean_(density(sketch.extent[0])) {}

    /// It stays above 0, so that a stray event does not decide all.
    BELLFIT_INLINE double relative(int cell) const {
      constexpr double kLeast = 1e-6;
      const Interval range{sketch_.edges[cell], sketch_.edges[cell + 1]};
      return mean_ > 0 && range.lo < range.hi ? math::max(density(range) / mean_, kLeast) : 1;
    }

   private:
    BELLFIT_INLINE double density(Interval range) const {
      const auto at = [&](double place) { return curve_.at(survey_.unscaled(0, place) - offset_); };
      return curve_.mass(at(range.lo), at(range.hi)) / (range.hi - range.lo);
    }

    const Survey& survey_;
    const Sketch& sketch_;
    const model::TemplateCurve& curve_;
    double offset_;
    double mean_;
  };

  BELLFIT_HD const model::FactorPrograms& factor_of(int k) const {
    const model::FactorPrograms* factor = layout_[model::densities_of(layout_).factors];
    while (factor->component != k) ++factor;
    return *factor;
  }
  BELLFIT_HD model::TemplateCurve curve_of(const model::Frame& frame, int k) const {
    const model::TablePrograms& table = factor_of(k).table;
    const model::CurveFacts& facts =
        layout_[table.curves][static_cast<int>(frame.given(table.curve_parameter))];
    return {layout_[facts.knots], facts.knot_count};
  }
  /// NaN if the options leave it open.
  BELLFIT_HD double given_offset(const model::Frame& frame, int k) const {
    double sum = 0;
    for (int p = layout_.components[k].first; p < layout_.components[k].amplitude(); ++p)
      sum += layout_.parameters[p].role == Role::kOffset ? frame.given(p) : 0;
    return sum;
  }

  /// The template's best shift, within half a window either way. The other components are taken to be level,
  /// with half the events.
  BELLFIT_OUTLINED double best_offset(const Survey& survey, const model::TemplateCurve& curve,
                                      double* scores) const {
    constexpr int kOffsets = 256;           // for which the scratch memory of any sketch has room
    constexpr double kFloorIfAlone = 0.01;  // which keeps the logarithm finite where the template is empty
    const double others = layout_.component_count > 1 ? 1 : kFloorIfAlone;
    const auto offset_of = [&](int i) { return survey.frame.length(0) * (i - kOffsets / 2.0) / kOffsets; };
    survey.frame.threads.each(kOffsets, [&](int i) {
      const Placed placed(survey, sketch_, curve, offset_of(i));
      scores[i] = 0;
      for (int cell = 0; cell < sketch_.count; ++cell) {
        if (sketch_.weight[cell] > 0)
          scores[i] += sketch_.weight[cell] * math::fast_log(placed.relative(cell) + others);
      }
    });
    int best = kOffsets / 2;
    for (int i = 0; i < kOffsets; ++i) best = scores[i] > scores[best] ? i : best;
    survey.frame.threads.once([] {});  // All have read the scores before the next are written.
    return offset_of(best);
  }

  const Layout& layout_;
  const Sketch& sketch_;
  double* rows_;
  double* offsets_;
};

}  // namespace bellfit::starts
