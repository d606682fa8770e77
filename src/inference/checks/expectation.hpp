#pragma once

#include <array>
#include <span>
#include <vector>

#include "inference/checks/error_classes.hpp"
#include "inference/run/group_view.hpp"
#include "model/formulas/host_formulas.hpp"

namespace bellfit::inference {

using Box = std::array<Interval, kMaxColumns>;

inline Box box_of(const GroupView& bins, std::size_t row) {
  Box box;
  for (int c = 0; c < std::ssize(bins.values); ++c) box[c] = bins.side(row, c);
  return box;
}

/// How many of a group's events a fitted model expects in a box. It refers to the layout.
class Expectation {
 public:
  /// Parameters that a bound has made meaningless may be NaN.
  Expectation(const model::Layout& layout, const GroupView& events, std::span<const double> parameters);
  /// The same events under other parameters.
  Expectation with(std::span<const double> parameters) const;

  const model::Layout& layout() const { return *layout_; }
  std::span<const double> parameters() const { return parameters_; }
  const Box& window() const { return window_; }
  /// Of the events whose weight is not 0, or of all bins.
  const Box& extent() const { return extent_; }
  /// The sum of the events' counts or weights.
  double weight() const { return weight_; }

  /// In the whole window.
  double events_of(int component) const;
  /// The part of them in a box, which may reach beyond the window. NaN if the parameters are no model.
  double share_in(const Box& box, int component) const;
  double events_in(const Box& box) const;

  /// Whether it has a location and a width in that column.
  bool is_peak(int component, int column) const;
  /// A peak's width, with the events' smallest errors.
  double observed_width(int component, int column) const;

 private:
  double width(int component, int column) const;
  double narrowest_width(int column) const;
  Box domain_of(int component) const;
  model::Circumstances circumstances_of(const ErrorClass& errors) const;
  double log_mass_in(const Box& box, int component, const ErrorClass& errors) const;
  void normalise();
  void allow_for_masks();

  const model::Layout* layout_;
  std::vector<double> parameters_;
  double weight_ = 0;
  double share_ = 1;        ///< see GroupView
  std::vector<Box> masks_;  ///< of a fit that is not extended
  double seen_ = 1;         ///< the share of the model outside them
  Box window_;
  Box extent_;
  Box closed_window_;  ///< with the outermost events at its open ends
  std::vector<ErrorClass> error_classes_;
  std::vector<double> log_masses_;    ///< in the domain, as [component][error class]
  std::vector<double> parts_;         ///< of the component's events, in the same order
  std::vector<double> inner_shares_;  ///< for each component, their mean
};

}  // namespace bellfit::inference
