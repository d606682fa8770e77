#pragma once

// Test cases in the suite "gpu" are counted as skipped on a machine that has no GPU.

#include <doctest/doctest.h>

#include "bellfit/device.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses): doctest puts its own operand in front of the name.
#define GPU_TEST_CASE(name) TEST_CASE(name* doctest::test_suite("gpu"))

/// Two cases with one body, which sees `device`: one on the CPU and one on the first GPU.
#define DEVICE_TEST_CASE(name) BELLFIT_ON_EACH_DEVICE(name, DOCTEST_ANONYMOUS(on_device_))

#define BELLFIT_ON_EACH_DEVICE(name, body)                         \
  static void body(bellfit::Device device);                        \
  TEST_CASE(name " [cpu]") { body(bellfit::Device::cpu()); }       \
  GPU_TEST_CASE(name " [gpu]") { body(bellfit::Device::cuda(0)); } \
  static void body(bellfit::Device device)
