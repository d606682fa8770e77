#pragma once

#include "engine/ops/items.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {

/// What all the operations of one back end share.
class Context {
 public:
  explicit Context(int threads) : stream(threads), events(stream), planner(stream, events) {}

  /// Makes this the model that the operations apply.
  void use(const SharedLayout& layout) {
    if (layout == layout_) return;
    layout_ = nullptr;
    device_layout_ = kIsGpu ? upload_layout(*layout) : layout.get();
    layout_ = layout;
  }
  const SharedLayout& shared_layout() const { return layout_; }
  const model::Layout& layout() const { return *layout_; }
  Groups groups() const { return events.groups(device_layout_); }

  /// Some counters on the device, at 0. There is one set of them.
  std::int64_t* fresh_counters(int count) {
    auto* counters = counter_memory_.reserve<std::int64_t>(count);
    stream.zero(counters, count);
    return counters;
  }
  /// The same for a pass's flag, which leaves the counters alone.
  std::int64_t* fresh_flag() {
    auto* flag = flag_memory_.reserve<std::int64_t>(1);
    stream.zero(flag, 1);
    return flag;
  }

  Stream stream;
  EventStore events;
  Planner planner;
  std::function<void()> checkpoint = [] {};
  bool is_small_job = false;  ///< see Backend::expect_small_job

 private:
  const model::Layout* upload_layout(const model::Layout& layout) {
    const auto copy = std::make_unique<model::Layout>(layout);
    copy->tables = upload(stream, table_memory_, layout.tables, layout.table_bytes);
    const model::Layout* resident = upload(stream, layout_memory_, copy.get(), 1);
    stream.wait();  // The copy is about to go.
    return resident;
  }

  SharedLayout layout_;
  const model::Layout* device_layout_ = nullptr;
  Buffer layout_memory_, table_memory_, counter_memory_, flag_memory_;
};

/// Fills in each group's model::Summary, and that of its errors' variances.
void summarise(Context& context);

}  // namespace bellfit::engine::BELLFIT_SYSTEM
