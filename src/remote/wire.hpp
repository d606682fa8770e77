#pragma once

// What rank 0 and another rank say to each other: a Request and its arguments one way, and a failure's
// message, or an empty one and the results, the other way. Both are the same build, so plain data go as
// bytes.

#include <array>
#include <string>
#include <type_traits>
#include <vector>

#include "bellfit/cluster.hpp"
#include "engine/batches.hpp"

namespace bellfit::remote {

/// From kLoad on, the operations of engine::Backend.
enum class Request : std::uint8_t {
  kDismiss,
  kOpen,
  kLoad,
  kSummarise,
  kDescribe,
  kEvaluate,
  kBestPoints,
  kFit,
  kFitPooled,
  kFitJointly,
  kRefit,
  kFitFrom,
  kMemberships,
  kLoadErrorPool,
  kSimulate,
  kResample,
  kSwapEvents,
  kDownload,
  kExpectSmallJob,
};

template <class T>
concept PlainData = std::is_trivially_copyable_v<T>;

class Wire {
 public:
  Wire(Cluster& cluster, int peer) : cluster_(cluster), peer_(peer) {}

  template <PlainData... T>
  void put(const T&... values) {
    (put_array(&values, 1), ...);
  }
  template <PlainData T>
  T get() {
    T value;
    get_array(&value, 1);
    return value;
  }

  /// For a count that both ends know.
  template <PlainData T>
  void put_array(const T* values, std::int64_t count) {
    if (count > 0) cluster_.send(peer_, std::as_bytes(std::span(values, count)));
  }
  template <PlainData T>
  void get_array(T* values, std::int64_t count) {
    if (count > 0) cluster_.receive(peer_, std::as_writable_bytes(std::span(values, count)));
  }

  /// For a vector, a string or a span.
  template <class List>
  void put_list(const List& list) {
    put(std::ssize(list));
    put_array(list.data(), std::ssize(list));
  }
  template <class List>
  List get_list() {
    List list;
    list.resize(get<std::ptrdiff_t>());
    get_array(list.data(), std::ssize(list));
    return list;
  }

  void put_layout(const model::Layout& layout) {
    put(layout);
    put_list(std::span(layout.tables, layout.table_bytes));
  }
  engine::SharedLayout get_layout() {
    const auto layout = std::make_unique<model::Layout>();
    get_array(layout.get(), 1);
    return model::share_layout(*layout, get_list<std::vector<std::byte>>());
  }

 private:
  Cluster& cluster_;
  int peer_;
};

/// How many values a source's column has, as far as these sets read it.
inline std::int64_t column_length(const engine::Sets& sets) {
  const engine::Range rows = sets.is_grid ? sets.groups : sets.sets;
  return rows.first + rows.count;
}

}  // namespace bellfit::remote
