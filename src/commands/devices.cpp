#include "bellfit/device.hpp"
#include "commands/files.hpp"

namespace bellfit {

void run_devices(const CommandOptions& common) {
  commands::check_paths(common, {}, {});
  TextColumn names;
  TextColumn usable;
  TextColumn descriptions;
  for (const DeviceInfo& device : list_devices()) {
    names.push_back(device.name);
    usable.push_back(device.usable ? "yes" : "no");
    descriptions.push_back(device.description);
  }
  table::Writer writer(common.output, {"device", "usable", "description"}, 1);
  const std::vector<table::Cells> cells{table::Texts{&names}, table::Texts{&usable},
                                        table::Texts{&descriptions}};
  writer.write(std::ssize(names), cells);
  writer.finish();
}

}  // namespace bellfit
