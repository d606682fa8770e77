#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

namespace bellfit::test {

/// `CHECK(x == Near{expected, tolerance})`: an absolute tolerance, and all digits in the message.
struct Near {
  long double expected;
  long double tolerance;
};
bool operator==(double actual, const Near& near);
doctest::String toString(const Near& near);

/// Within `tolerance` times the size of the expected value.
Near relative(long double expected, long double tolerance);

/// Each within `tolerance` times 1 plus its size.
void check_all_near(const std::vector<double>& actual, const std::vector<double>& expected, double tolerance);

/// Equal bit for bit, so that NaN equals NaN.
bool same_bytes(const std::vector<double>& a, const std::vector<double>& b);

/// Kolmogorov's test of values that should be uniform from 0 to 1. A right sampler fails it for one seed in
/// 10,000.
void check_uniform(std::vector<double> probabilities);

/// Whether the job throws that exception, with the text in its message.
template <class Exception>
bool throws_with(const std::string& text, const std::function<void()>& job) {
  try {
    job();
  } catch (const Exception& error) {
    return std::string(error.what()).find(text) != std::string::npos;
  }
  return false;
}

}  // namespace bellfit::test
