// A program that the host's compiler builds alone, and that fits on the device that its argument names.

#include <bellfit/bellfit.hpp>
#include <cmath>
#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  const std::string device = argc > 1 ? argv[1] : "cpu";
  if (device != "cpu" && bellfit::gpu_count() == 0) return kSkipped;

  bellfit::Events events;
  events.names = {"x"};
  events.values = {{0, 2, 2, 2, 3, 3, 5, 7}};
  bellfit::RunOptions run;
  run.device = device;
  bellfit::Results results;
  bellfit::Likelihood(events, {}, run).fit({}, results);

  const double mean = results.numbers("mean_x")[0];
  const double sigma = results.numbers("sigma_x")[0];
  std::printf("%s: mean %g, sigma %g\n", device.c_str(), mean, sigma);
  const bool right = std::abs(mean - 3) < 1e-9 && std::abs(sigma - 2) < 1e-9;
  return right && bellfit::current_device() == bellfit::Device::cpu() ? 0 : 1;
}
