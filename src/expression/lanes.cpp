#include "expression/lanes.hpp"

namespace bellfit::expression::lanes {
namespace {

// The library's functions do not vectorise. These do, and keep its special values.

BELLFIT_INLINE double exp_of(double x) {
  constexpr double kLargest = 1000;  // in powers of 2, for math::fast_exp2
  const double power = x * math::kLog2E;
  const double value = math::fast_exp2(math::min(power, kLargest));
  return power < -kLargest ? 0 : power <= kLargest ? value : x * math::kInfinity;
}

BELLFIT_INLINE double log_of(double x) {
  const double value = math::fast_log(math::max(x, std::numeric_limits<double>::min()));
  return x > 0 ? (x < math::kInfinity ? value : x) : x == 0 ? -math::kInfinity : math::kNaN;
}

/// What rounding took from 1 + x is put back.
BELLFIT_INLINE double log1p_of(double x) {
  const double whole = 1 + x;
  const double lost = (x - (whole - 1)) / whole;
  return log_of(whole) + (std::abs(lost) < 1 ? lost : 0);
}

/// log1p(|x| + x^2 / (1 + sqrt(1 + x^2))), which keeps its digits near 0.
BELLFIT_INLINE double asinh_of(double x) {
  constexpr double kLarge = 1e150;
  const double size = std::abs(x);
  return std::copysign(
      log1p_of(size + (size < kLarge ? size * size / (1 + std::sqrt(1 + size * size)) : size)), x);
}

/// sin(x + quarters * pi / 2), to 1e-16 while x is below a million. Multiples of pi / 2 are taken off in
/// three parts, of which the first two have exact products.
BELLFIT_INLINE double sine_of(double x, double quarters) {
  constexpr double kRounder = math::Format<double>::kRounder;
  const double turns = (x * (2 / math::kPi) + kRounder) - kRounder;
  const double rest = x - turns * 0x1.921fb544p0 - turns * 0x1.0b4611a6p-34 - turns * 0x1.3198a2e037073p-69;
  const double square = rest * rest;
  double sine = 1;
  double cosine = 1;
  BELLFIT_UNROLL
  for (int n = 16; n > 0; n -= 2) {
    sine = 1 - sine * square * (1.0 / (n * (n + 1)));
    cosine = 1 - cosine * square * (1.0 / (n * (n - 1)));
  }
  const auto quadrant = math::bit_cast<std::uint64_t>(turns + quarters + kRounder);
  const double value = (quadrant & 1U) != 0 ? cosine : rest * sine;
  return (quadrant & 2U) != 0 ? -value : value;
}

template <Operation kOperation>
BELLFIT_INLINE double apply_quickly(double a, double b, double c) {
  if constexpr (kOperation == Operation::kExp) return exp_of(a);
  if constexpr (kOperation == Operation::kLog) return log_of(a);
  if constexpr (kOperation == Operation::kLog1p) return log1p_of(a);
  if constexpr (kOperation == Operation::kAsinh) return asinh_of(a);
  if constexpr (kOperation == Operation::kSin) return sine_of(a, 0);
  if constexpr (kOperation == Operation::kCos) return sine_of(a, 1);
  return apply(kOperation, a, b, c);
}

/// An instruction's rows.
struct Rows {
  const Instruction& step;
  double* memory;

  BELLFIT_INLINE double* row(std::int64_t number) const { return memory + number * kPitch; }
  BELLFIT_INLINE double operand(int place, int lane) const { return row(step.operands[place])[lane]; }

  template <Operation kOperation>
  BELLFIT_INLINE void compute() const {
    double* const result = row(step.result);
    BELLFIT_EACH_EVENT
    for (int lane = 0; lane < kCount; ++lane)
      result[lane] = apply_quickly<kOperation>(operand(0, lane), operand(1, lane), operand(2, lane));
  }
};

/// In a lattice of bins, the operands are those of the lane before, or repeat with the length of a row.
__attribute__((noinline)) void compute_one_by_one(Rows rows) {
  const int count = operand_count(rows.step.operation);
  const auto are_alike = [&](int lane, int other) {
    bool holds = true;
    for (int place = 0; place < count; ++place)
      holds &= math::bit_cast<std::uint64_t>(rows.operand(place, lane)) ==
               math::bit_cast<std::uint64_t>(rows.operand(place, other));
    return holds;
  };
  double results[kCount];
  int period = 0;
  each([&](int lane) {
    if (period == 0 && lane > 1 && are_alike(lane, 0)) period = lane;
    results[lane] = lane > 0 && are_alike(lane, lane - 1) ? results[lane - 1]
                    : period > 0 && are_alike(lane, lane - period)
                        ? results[lane - period]
                        : apply_any(rows.step.operation, rows.operand(0, lane), rows.operand(1, lane),
                                    rows.operand(2, lane));
  });
  each([&](int lane) { rows.row(rows.step.result)[lane] = results[lane]; });
}

BELLFIT_INLINE bool has_small_angles(const Rows& rows) {
  constexpr double kLargest = 1e6;
  int large = 0;
  each([&](int lane) { large += std::abs(rows.operand(0, lane)) > kLargest ? 1 : 0; });
  return large == 0;
}

BELLFIT_LEAF void run_in_vectors(const Instruction* code, int length, double* memory) {
  using enum Operation;
  for (const Instruction* step = code; step < code + length; ++step) {
    const Rows rows{*step, memory};
    // clang-format off
    switch (step->operation) {
      case kConstant: fill(rows.row(step->result), step->constant); break;
      case kNegate: rows.compute<kNegate>(); break;
      case kIsMissing: rows.compute<kIsMissing>(); break;
      case kFinite: rows.compute<kFinite>(); break;
      case kAbs: rows.compute<kAbs>(); break;
      case kSign: rows.compute<kSign>(); break;
      case kFloor: rows.compute<kFloor>(); break;
      case kSin: has_small_angles(rows) ? rows.compute<kSin>() : compute_one_by_one(rows); break;
      case kCos: has_small_angles(rows) ? rows.compute<kCos>() : compute_one_by_one(rows); break;
      case kAsinh: rows.compute<kAsinh>(); break;
      case kSqrt: rows.compute<kSqrt>(); break;
      case kExp: rows.compute<kExp>(); break;
      case kLog: rows.compute<kLog>(); break;
      case kLog1p: rows.compute<kLog1p>(); break;
      case kAdd: rows.compute<kAdd>(); break;
      case kSubtract: rows.compute<kSubtract>(); break;
      case kMultiply: rows.compute<kMultiply>(); break;
      case kScale: rows.compute<kScale>(); break;
      case kDivide: rows.compute<kDivide>(); break;
      case kMin: rows.compute<kMin>(); break;
      case kMax: rows.compute<kMax>(); break;
      case kLess: rows.compute<kLess>(); break;
      case kLessOrEqual: rows.compute<kLessOrEqual>(); break;
      case kEqual: rows.compute<kEqual>(); break;
      case kAnd: rows.compute<kAnd>(); break;
      case kScaleAdd: rows.compute<kScaleAdd>(); break;
      case kSelect: rows.compute<kSelect>(); break;
      default: compute_one_by_one(rows);
    }
    // clang-format on
  }
}

}  // namespace

void run(const Instruction* code, int length, double* rows) { run_in_vectors(code, length, rows); }

}  // namespace bellfit::expression::lanes
