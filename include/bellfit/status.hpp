#pragma once

#include <cstdint>

namespace bellfit {

enum class Status : std::uint8_t {
  kOk,            ///< a maximum
  kAtLimit,       ///< a maximum on a bound
  kSingular,      ///< no proper maximum
  kTooFew,        ///< fewer numbers than free shape parameters
  kNotConverged,  ///< none of these within the iteration limit
};

enum class Precision : std::uint8_t {
  kDouble,
  kSingle,  ///< per-event arithmetic in float32 wherever that keeps log L right to 1e-6
};

}  // namespace bellfit
