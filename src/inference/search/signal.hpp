#pragma once

#include "bellfit/options.hpp"
#include "inference/fit/refitter.hpp"

namespace bellfit::inference {

/// What a search looks for: the components that one parameter, the strength, scales, on a grid of their other
/// parameters.
class Signal {
 public:
  /// Throws InputError unless the model without the signal is a fit of its own, which the grid leaves alone.
  Signal(const Session& session, const SearchOptions& options);

  /// The axes' names, and then the strength's. They are the named parameters of a search's models.
  const std::vector<std::string>& names() const { return names_; }
  /// The strength's in a result, which has no key.
  const std::string& column_name() const { return column_name_; }
  int strength() const { return static_cast<int>(axes_.size()); }
  std::int64_t points() const { return points_; }
  double on_axis(int axis, std::int64_t point) const { return axes_[axis].on_axis(point); }
  bool has(int kind, int component) const { return (components_[kind] >> component & 1U) != 0; }

  /// The session's options, with the signal's yields free to be negative unless a --limit forbids it.
  const model::Spec& spec() const { return spec_; }
  /// The same with the strength fixed at 0, and the axes at their first point.
  model::Spec spec_without() const;
  /// With the axes fixed at a point.
  model::Spec on_grid(model::Spec spec, std::int64_t point) const;

 private:
  void add_axes(const Session& session, const SearchOptions& options);
  void check_dependence(const model::JointModel& model);
  void check_grid(const Session& session, const model::JointModel& model) const;
  void open_yields(const model::JointModel& model);

  model::Spec spec_;
  std::vector<std::string> names_;
  std::string column_name_;
  std::vector<engine::Source> axes_;
  std::int64_t points_ = 1;
  std::vector<unsigned> components_;  ///< for each kind, a bit for each of the signal's
};

}  // namespace bellfit::inference
