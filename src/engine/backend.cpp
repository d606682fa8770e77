#include "engine/backend.hpp"

#include "bellfit/errors.hpp"
#include "device/cpu_threads.hpp"
#include "engine/axis.hpp"
#include "model/summary.hpp"

namespace bellfit::engine {

namespace on_cpu {
std::unique_ptr<Backend> make_backend(int threads);
}
namespace on_cuda {
std::unique_ptr<Backend> make_backend(int threads);
}

GroupInfo GroupInfos::operator[](std::int64_t group) const {
  // It is only read, though a Summary would also allow writing.
  const model::Summary summary(const_cast<double*>(summaries.data()), group, columns);
  GroupInfo info;
  info.weight = summary.weight();
  info.event_weight = summary.squared_weight() / summary.absolute_weight();
  for (int c = 0; c < columns; ++c) {
    info.extent[c] = {summary.lo(c), summary.hi(c)};
    info.mean[c] = summary.mean(c);
    info.spread[c] = summary.spread(c);
  }
  return info;
}

void with_spare_events(Backend& backend, const std::function<void()>& work) {
  backend.swap_events();
  try {
    work();
  } catch (const DeviceError&) {
    throw;  // The back end is lost, and a further call would only hide why.
  } catch (...) {
    backend.swap_events();
    throw;
  }
  backend.swap_events();
}

std::unique_ptr<Backend> make_backend(Device device, int threads) {
  if (threads <= 0) threads = bellfit::device::default_threads();
  if (!device.is_cuda()) return on_cpu::make_backend(threads);
#ifdef BELLFIT_HAS_CUDA
  return on_cuda::make_backend(threads);
#else
  throw DeviceError("cannot use " + device.name() + ": this bellfit was built without CUDA");
#endif
}

double Source::on_axis(std::int64_t point) const { return Axis(*this).at(static_cast<double>(point)); }

}  // namespace bellfit::engine
