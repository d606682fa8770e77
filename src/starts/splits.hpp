#pragma once

// Making two peaks of one.

#include "starts/lumps.hpp"
#include "starts/rough_fit.hpp"

namespace bellfit::starts {

/// Splits a peak of the mixture that was last scored, across the direction in which its events most plainly
/// lie in two lumps. Directions are those of the whitened events, so a thin cluster's narrow side counts as
/// much as its long one.
class SideBySide {
 public:
  BELLFIT_HD SideBySide(ProblemThreads threads, const Sketch& sketch, const RoughFit& fit, Rough parent,
                        int slot)
      : threads_(threads),
        sketch_(sketch),
        fit_(fit),
        parent_(parent),
        slot_(slot),
        columns_(sketch.columns) {
    for (int entry = 0; entry < math::triangle(columns_); ++entry)
      factor_[entry] = (&parent.variance(0))[entry];
    for (int a = 0; a < columns_; ++a) {
      for (int b = 0; b <= a; ++b) {
        double& entry = factor_[math::lower(a, b)];
        for (int k = 0; k < b; ++k) entry -= factor_[math::lower(a, k)] * factor_[math::lower(b, k)];
        entry = a == b ? std::sqrt(entry) : entry / factor_[math::lower(b, b)];
      }
    }
  }

  /// `first` is a copy of the parent. False if the events show no lumps.
  BELLFIT_OUTLINED bool split(Rough first, Rough second) {
    constexpr double kApart = 0.9;  // of the way to two points, which would leave the halves no width
    constexpr double kMostVariance = 0.9;
    constexpr double kLeastPart = 0.02;
    constexpr double kMostPart = 0.98;
    choose_direction();
    if (!(best_.high > best_.low)) return false;
    const double part = math::clamp(-best_.low / (best_.high - best_.low), kLeastPart, kMostPart);
    const double variance = math::min(math::square(kApart) * std::abs(best_.low * best_.high), kMostVariance);
    threads_.once([&] {
      double axis[kMaxColumns] = {};
      for (int a = 0; a < columns_; ++a) {
        for (int b = 0; b <= a; ++b) axis[a] += factor_[math::lower(a, b)] * direction_[b];
        for (int b = 0; b <= a; ++b) first.covariance(a, b) -= variance * axis[a] * axis[b];
      }
      second.assign(first);
      second.share() *= part;
      first.share() *= 1 - part;
      for (int c = 0; c < columns_; ++c) {
        first.centre(c) += kApart * best_.low * axis[c];
        second.centre(c) += kApart * best_.high * axis[c];
      }
    });
    return true;
  }

 private:
  /// The best of the axes and the longest direction, and then turns from it towards each of the others by 45
  /// degrees and by half of that.
  BELLFIT_HD void choose_direction() {
    constexpr double kTangentOfHalf = 0.414;
    for (int axis = 0; axis < columns_; ++axis) {
      double direction[kMaxColumns] = {};
      direction[axis] = 1;
      try_direction(direction);
    }
    if (columns_ > 1) try_longest();
    for (int turn = 0; turn < 2 * columns_ && columns_ > 1; ++turn) {
      double from[kMaxColumns];
      for (int c = 0; c < columns_; ++c) from[c] = direction_[c];
      const int axis = turn % columns_;
      for (int sign = -1; sign <= 1 && std::abs(from[axis]) < 1; sign += 2) {
        double direction[kMaxColumns];
        for (int c = 0; c < columns_; ++c)
          direction[c] = from[c] + (c != axis ? 0 : sign * (turn < columns_ ? 1 : kTangentOfHalf));
        try_direction(direction);
      }
    }
  }

  /// By the power method. In many columns, few events show lumps less surely than they show a stretch.
  BELLFIT_HD void try_longest() {
    constexpr int kRounds = 12;
    double direction[kMaxColumns];
    for (int c = 0; c < columns_; ++c) direction[c] = direction_[c] + 1.0 / columns_;
    for (int round = 0; round < kRounds; ++round) {
      double plain[kMaxColumns] = {};
      for (int a = 0; a < columns_; ++a) {
        for (int b = 0; b <= a; ++b) plain[a] += factor_[math::lower(a, b)] * direction[b];
      }
      double length = 0;
      for (int b = 0; b < columns_; ++b) {
        direction[b] = 0;
        for (int a = b; a < columns_; ++a) direction[b] += factor_[math::lower(a, b)] * plain[a];
        length += std::abs(direction[b]);
      }
      for (int c = 0; c < columns_; ++c) direction[c] /= length;
    }
    try_direction(direction);
  }

  /// A point's weight in the test for lumps. It falls faster with the event's error than the fourth power of
  /// its offset grows, so that rough events cannot decide the test.
  BELLFIT_HD double reliability(int i) const {
    double share = 1;
    for (int c = 0; c < columns_ && sketch_.has_errors; ++c)
      share =
          math::min(share, parent_.variance(c) / (parent_.variance(c) + sketch_.blur(math::lower(c, c), i)));
    return share * share * share;
  }

  BELLFIT_OUTLINED void try_direction(double* direction) {
    double length2 = 0;
    for (int c = 0; c < columns_; ++c) length2 += math::square(direction[c]);
    double along[kMaxColumns];  // The projection of the plain offsets that gives the same.
    for (int a = columns_ - 1; a >= 0; --a) {
      along[a] = direction[a] /= std::sqrt(length2);
      for (int b = a + 1; b < columns_; ++b) along[a] -= factor_[math::lower(b, a)] * along[b];
      along[a] /= factor_[math::lower(a, a)];
    }
    Lumps lumps{};
    threads_.each(sketch_.count, [&](int i) {
      double offset = 0;
      for (int c = 0; c < columns_; ++c) offset += along[c] * (sketch_.x(c, i) - parent_.centre(c));
      lumps.add(offset, fit_.events_of(slot_, i) * reliability(i));
    });
    lumps.add_up(threads_);
    const Lumps::Split split = lumps.split();
    if (!(split.gain > best_.gain)) return;
    best_ = split;
    for (int c = 0; c < columns_; ++c) direction_[c] = direction[c];
  }

  ProblemThreads threads_;
  const Sketch& sketch_;
  const RoughFit& fit_;
  Rough parent_;
  int slot_;
  int columns_;
  double factor_[math::kMaxTriangle];  ///< of the parent's covariance
  double direction_[kMaxColumns] = {};
  Lumps::Split best_;
};

/// Makes a core of `inner` and a tail of `outer`, which is the parent at first. It takes one thread.
BELLFIT_HD inline void split_into_core_and_tail(Rough inner, Rough outer) {
  constexpr double kCore = 0.55;  // of the parent's width
  constexpr double kTail = 1.5;
  outer.share() /= 2;
  inner.assign(outer);
  inner.widen(kCore);
  outer.widen(kTail);
}

/// A tail so wide that the background had its events. It takes one thread.
BELLFIT_HD inline void make_halo(Rough halo, Rough parent) {
  constexpr double kWider = 4;
  halo.assign(parent);
  halo.widen(kWider);
  halo.share() /= 2;
}

}  // namespace bellfit::starts
