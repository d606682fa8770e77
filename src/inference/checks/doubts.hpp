#pragma once

// Signs that a fit which found a maximum may not mean what its user thinks. Each gets one note in a run.

#include <array>
#include <span>
#include <string>
#include <vector>

#include "bellfit/observer.hpp"
#include "engine/batches.hpp"
#include "inference/run/group_view.hpp"
#include "model/model.hpp"

namespace bellfit::inference {

class Doubts {
 public:
  /// `values` are the fit's, by the model's parameters.
  void check_fit(const model::Model& model, std::span<const double> values, const engine::GroupInfo& group);
  /// A start in which that parameter ran away has a higher log L than the fit.
  void add_runaway(const model::Model& model, int parameter);
  /// The peaks of a joint fit have their labels from the samples' fits apart, so it takes the model of those.
  void check_labels(const model::Model& model, std::span<const double> values);
  /// `lattice` holds the different values of each column of a table of counts, in order.
  void check_lattice(const model::Model& model, std::span<const double> values,
                     std::span<const std::vector<double>> lattice);
  /// Needs only one of the events.
  void check_formulas(const model::Model& model, std::span<const double> values,
                      const engine::GroupInfo& group, const GroupView& events);
  /// The events may be a sample, of which each stands for `rows_per_event`.
  void check_residuals(const model::Model& model, std::span<const double> values, const GroupView& events,
                       double rows_per_event);

  /// A width that is shared by samples with locations of their own comes out too small. `events` are those of
  /// its component in so many samples.
  void check_shared_width(const model::Model& model, int width, double relative_error, double events,
                          double samples);

  /// Whether `check_fit` can find anything.
  static bool needs_groups(const model::Layout& layout);

  void add(const Doubts& later);
  /// `checked` says what was, in the plural.
  void report(const Observer& observer, std::int64_t count, std::string_view checked) const;

 private:
  enum Kind {
    kNarrow,
    kLabelsByWidth,
    kUncutPeak,
    kPeakOutside,
    kHigherRunaway,
    kConstraintScale,
    kCoarseLattice,
    kValuesOnEnd,
    kExcess,
    kSmallTemplate,
    // From here on, only some of the fits are looked at, so they are not counted.
    kFreeStep,
    kNegativePart,
    kSharedWidth,
    kKinds
  };
  struct Entry {
    std::string text;  ///< about the first fit
    std::int64_t fits = 0;
  };

  /// Calls `text()` only for the first.
  template <class Text>
  void raise(Kind kind, const Text& text) {
    if (entries_[kind].fits++ == 0) entries_[kind].text = text();
  }
  void check_templates(const model::Model& model, std::span<const double> values,
                       const engine::GroupInfo& group);
  void check_widths(const model::Model& model, std::span<const double> values,
                    const engine::GroupInfo& group);
  void check_places(const model::Model& model, std::span<const double> values);
  void check_open_ends(const model::Model& model, std::span<const double> values,
                       const engine::GroupInfo& group);
  void check_window_ends(const model::Model& model, const GroupView& events, double rows_per_event);

  std::array<Entry, kKinds> entries_;
};

}  // namespace bellfit::inference
