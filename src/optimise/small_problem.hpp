#pragma once

// A step may be planned many times over, each time with more damping. On a GPU, the workspace's matrices are
// in memory, where each entry costs an address and a wait. With the number of variables as a constant, the
// same code keeps them in registers.

#include "optimise/problem.hpp"

namespace bellfit::optimise {

/// With fewer there is little to gain, and with more the matrix would only spill from the registers again.
inline constexpr int kLeastSmallVariables = 3;
inline constexpr int kMostSmallVariables = 12;

/// As ProblemThreads, for one thread and for loops of a constant length.
struct UnrolledLoops {
  template <class Function>
  BELLFIT_INLINE void each(int first, int end, const Function& function) const {
    BELLFIT_UNROLL_ON_GPU
    for (int i = first; i < end; ++i) function(i);
  }
  template <class Entries, class Function>
  BELLFIT_INLINE void assign(int first, int end, const Entries& to, const Function& value_of) const {
    each(first, end, [&](int i) { to[i] = value_of(i); });
  }
  BELLFIT_INLINE static double largest(double value) { return value; }
};

/// A problem of that many variables, with arrays of its own for planning one step. If several threads share
/// the problem, each plans the whole step. These members hide Problem's, so only templates may be given one.
template <int Variables>
class SmallProblem : public Problem {
 public:
  static constexpr int variables = Variables;

  /// They are an object of their own, or the compiler would keep all of the problem in memory until it has
  /// unrolled the loops.
  struct Arrays {
    double step[Variables];
    double target[Variables];
    double pivot_shares[Variables];
    double pivot_row[Variables];
    double factor[Variables * Variables];
  };

  /// Its records must be interleaved. `freedom` is apart from the arrays, since the pivot indexes it at run
  /// time.
  BELLFIT_INLINE SmallProblem(const Problem& problem, Arrays& arrays, int* freedom)
      : Problem(problem), arrays_(arrays), freedom_(freedom) {
    assume_interleaved(Variables);
  }

  BELLFIT_INLINE static UnrolledLoops threads() { return {}; }
  template <class Function>
  BELLFIT_INLINE void each_variable(const Function& function) const {
    threads().each(0, Variables, function);
  }

  BELLFIT_INLINE math::Fields<int> freedom() const { return math::Fields(freedom_); }
  BELLFIT_INLINE Vector step() const { return Vector(arrays_.step); }
  BELLFIT_INLINE Vector target() const { return Vector(arrays_.target); }
  BELLFIT_INLINE Vector pivot_shares() const { return Vector(arrays_.pivot_shares); }
  BELLFIT_INLINE Vector pivot_row() const { return Vector(arrays_.pivot_row); }
  BELLFIT_INLINE Matrix factor() const { return {Vector(arrays_.factor), Variables}; }

  /// Puts what the rest of the iteration needs into the workspace.
  BELLFIT_INLINE void store_plan() const {
    frame.threads.once([&]() {
      each_variable([&](int j) {
        Problem::freedom()[j] = freedom_[j];
        Problem::step()[j] = arrays_.step[j];
      });
    });
  }

 private:
  Arrays& arrays_;
  int* freedom_;
};

}  // namespace bellfit::optimise
