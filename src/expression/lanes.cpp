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

template <Operation kOperation>
BELLFIT_INLINE double apply_quickly(double a, double b, double c) {
  if constexpr (kOperation == Operation::kExp) return exp_of(a);
  if constexpr (kOperation == Operation::kLog) return log_of(a);
  if constexpr (kOperation == Operation::kLog1p) return log1p_of(a);
  return apply(kOperation, a, b, c);
}

struct Rows {
  double* result;
  const double *a, *b, *c;

  template <Operation kOperation>
  BELLFIT_INLINE void compute() const {
    BELLFIT_EACH_EVENT
    for (int lane = 0; lane < kCount; ++lane)
      result[lane] = apply_quickly<kOperation>(a[lane], b[lane], c[lane]);
  }
};

__attribute__((noinline)) void compute_one_by_one(Operation operation, const Rows& rows) {
  each([&](int lane) { rows.result[lane] = apply_any(operation, rows.a[lane], rows.b[lane], rows.c[lane]); });
}

BELLFIT_LEAF void run_in_vectors(const Instruction* code, int length, double* memory) {
  using enum Operation;
  for (const Instruction* step = code; step < code + length; ++step) {
    const auto row = [&](std::int64_t number) { return memory + number * kPitch; };
    const Rows rows{row(step->result), row(step->operands[0]), row(step->operands[1]),
                    row(step->operands[2])};
    // clang-format off
    switch (step->operation) {
      case kConstant: fill(rows.result, step->constant); break;
      case kNegate: rows.compute<kNegate>(); break;
      case kIsMissing: rows.compute<kIsMissing>(); break;
      case kFinite: rows.compute<kFinite>(); break;
      case kAbs: rows.compute<kAbs>(); break;
      case kSign: rows.compute<kSign>(); break;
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
      case kSelect: rows.compute<kSelect>(); break;
      default: compute_one_by_one(step->operation, Rows(rows));
    }
    // clang-format on
  }
}

}  // namespace

void run(const Instruction* code, int length, double* rows) { run_in_vectors(code, length, rows); }

}  // namespace bellfit::expression::lanes
