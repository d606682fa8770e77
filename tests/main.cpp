#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "bellfit/device.hpp"

int main(int argc, char** argv) {
  doctest::Context context(argc, argv);
  if (bellfit::gpu_count() == 0) context.addFilter("test-suite-exclude", "gpu");
  return context.run();
}
