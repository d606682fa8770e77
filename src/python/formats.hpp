#pragma once

// Lends the library the readers and the writer of bellfit._formats, through Arrow's PyCapsule interface.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bellfit/arrow.hpp"
#include "bellfit/errors.hpp"

namespace bellfit::python {

/// Moves one of Arrow's structs out of its capsule.
template <class Struct>
Struct take_from(const nanobind::handle capsule, const char* name) {
  auto* contents = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (contents == nullptr) throw nanobind::python_error();
  return std::exchange(*contents, {});
}

inline ArrowSchema schema_of(const nanobind::object& schema) {
  return take_from<ArrowSchema>(schema.attr("__arrow_c_schema__")(), "arrow_schema");
}

inline std::shared_ptr<ArrowTable> table_of_object(const nanobind::object& table) {
  auto stream = take_from<ArrowArrayStream>(table.attr("__arrow_c_stream__")(), "arrow_array_stream");
  return table_of_stream(&stream);
}

/// Runs Python from any thread, and gives its InputError back as the library's.
template <class Function>
auto in_python(const Function& function) {
  const nanobind::gil_scoped_acquire acquired;
  try {
    return function();
  } catch (const nanobind::python_error& error) {
    if (!error.matches(nanobind::module_::import_("bellfit._core").attr("InputError"))) throw;
    const nanobind::bytes message(nanobind::str(error.value()).attr("encode")("utf-8", "backslashreplace"));
    throw InputError(message.c_str());
  }
}

/// An object that may be dropped without the GIL.
struct OwnedObject {
  nanobind::object object;

  explicit OwnedObject(nanobind::object own) : object(std::move(own)) {}
  OwnedObject(const OwnedObject&) = delete;
  OwnedObject& operator=(const OwnedObject&) = delete;
  ~OwnedObject() {
    const nanobind::gil_scoped_acquire acquired;
    object.reset();
  }
};

class LentTable final : public ArrowTable {
 public:
  explicit LentTable(nanobind::object table) : table_(std::move(table)) {}

  void describe(ArrowSchema* schema) override {
    *schema = in_python([&] { return schema_of(table_.object.attr("schema")); });
  }
  /// Only the library calls this stream, so its errors, such as Ctrl-C, may pass through as exceptions.
  void read(std::span<const std::size_t> columns, ArrowArrayStream* stream) override {
    auto* batches = in_python([&] {
      return new OwnedObject(table_.object.attr("stream")(std::vector(columns.begin(), columns.end())));
    });
    *stream = {get_schema, get_next, [](ArrowArrayStream*) { return ""; }, release, batches};
  }
  std::int64_t rows() const override {
    return in_python([&] { return nanobind::cast<std::int64_t>(table_.object.attr("rows")); });
  }
  std::int64_t rows_above() const override {
    return in_python([&] { return nanobind::cast<std::int64_t>(table_.object.attr("rows_above")); });
  }
  bool was_chosen() const override {
    return in_python([&] { return nanobind::cast<bool>(table_.object.attr("was_chosen")); });
  }

 private:
  static const nanobind::object& batches_of(ArrowArrayStream* stream) {
    return static_cast<OwnedObject*>(stream->private_data)->object;
  }
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) {
    *schema = in_python([&] { return schema_of(batches_of(stream).attr("schema")); });
    return 0;
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* array) {
    *array = in_python([&] {
      const nanobind::object batch = batches_of(stream).attr("next")();
      return batch.is_none() ? ArrowArray{}
                             : take_from<ArrowArray>(nanobind::object(batch.attr("__arrow_c_array__")()[1]),
                                                     "arrow_array");
    });
    return 0;
  }
  static void release(ArrowArrayStream* stream) {
    delete static_cast<OwnedObject*>(stream->private_data);
    stream->release = nullptr;
  }

  OwnedObject table_;
};

class LentEncoder final : public ParquetEncoder {
 public:
  explicit LentEncoder(nanobind::object encoder) : encoder_(std::move(encoder)) {}

  std::string add(ArrowSchema* schema, ArrowArray* batch) override {
    return in_python([&] {
      return text_of(encoder_.object.attr("add")(nanobind::capsule(schema, "arrow_schema"),
                                                 nanobind::capsule(batch, "arrow_array")));
    });
  }
  std::string finish() override {
    return in_python([&] { return text_of(encoder_.object.attr("finish")()); });
  }

 private:
  static std::string text_of(const nanobind::object& object) {
    const nanobind::bytes bytes(object);
    return {bytes.c_str(), bytes.size()};
  }

  OwnedObject encoder_;
};

/// The libraries are imported only when a file needs them.
inline void lend_python_formats() {
  const auto formats = [] { return nanobind::module_::import_("bellfit._formats"); };
  const auto open = [=](const std::string& path, std::string_view format, const std::string& table) {
    return in_python([&] {
      return std::make_shared<LentTable>(formats().attr("open_table")(nanobind::bytes(path.c_str()), format,
                                                                      nanobind::bytes(table.c_str())));
    });
  };
  lend_formats({open, [=] {
                  return in_python(
                      [&] { return std::make_unique<LentEncoder>(formats().attr("parquet_encoder")()); });
                }});
}

}  // namespace bellfit::python
