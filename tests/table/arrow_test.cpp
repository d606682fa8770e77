// Arrow's C stream interface, with arrays that are laid out by hand after its specification.

#include <doctest/doctest.h>

#include <array>
#include <cmath>

#include "bellfit/errors.hpp"
#include "bellfit/sources.hpp"

namespace bellfit::test {
namespace {

/// Twice the same batch. Its struct skips one row, and `x` a further one.
class Batches {
 public:
  Batches() = default;
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  TableSource source(bool fails = false) {
    fails_ = fails;
    batches_ = 0;
    ArrowArrayStream stream{get_schema, get_next, [](ArrowArrayStream*) { return "the disk has gone"; },
                            release, this};
    return {.table = table_of_stream(&stream)};
  }

 private:
  template <class Struct>
  static void release(Struct* own) {
    own->release = nullptr;
  }
  static ArrowSchema field(const char* format, const char* name) {
    return {format, name, nullptr, ARROW_FLAG_NULLABLE, 0, nullptr, nullptr, release, nullptr};
  }
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    *out = field("+s", "");
    out->n_children = 3;
    out->children = static_cast<Batches*>(stream->private_data)->fields_.data();
    return 0;
  }
  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    Batches& own = *static_cast<Batches*>(stream->private_data);
    *out = {3, 0, 1, 1, 3, own.no_buffers_.data(), own.arrays_.data(), nullptr, release, nullptr};
    if (own.batches_++ < 2) return 0;
    *out = {};
    return own.fails_ ? 1 : 0;
  }

  std::array<float, 5> x_{9, 9, 1.5, 9, -2};
  std::uint8_t x_validity_ = 0b10111;
  std::array<std::int64_t, 4> ids_{0, 9007199254740993, 9007199254740993, 9007199254740992};
  std::array<const void*, 2> x_buffers_{&x_validity_, x_.data()};
  std::array<const void*, 2> id_buffers_{nullptr, ids_.data()};
  std::array<const void*, 2> no_buffers_{};
  std::array<ArrowSchema, 3> own_fields_{field("f", "x"), field("l", "id"), field("+l", "hits")};
  std::array<ArrowArray, 3> own_arrays_{
      ArrowArray{4, 1, 1, 2, 0, x_buffers_.data(), nullptr, nullptr, release, nullptr},
      ArrowArray{4, 0, 0, 2, 0, id_buffers_.data(), nullptr, nullptr, release, nullptr}, ArrowArray{}};
  std::array<ArrowSchema*, 3> fields_{own_fields_.data(), &own_fields_[1], &own_fields_[2]};
  std::array<ArrowArray*, 3> arrays_{own_arrays_.data(), &own_arrays_[1], &own_arrays_[2]};
  int batches_ = 0;
  bool fails_ = false;
};

Selection observing(const std::string& name) {
  Selection selection;
  selection.columns = {{name, name}};
  selection.group_by = {"id"};
  return selection;
}

TEST_CASE("an Arrow stream's offsets and nulls are followed, and its keys stay exact") {
  Batches batches;
  CHECK(column_names(batches.source()) == std::vector<std::string>{"x", "id", "hits"});
  const Events events = select_from(batches.source(), observing("x"));
  CHECK(std::vector(events.values[0].begin(), events.values[0].end()) == std::vector{1.5, 1.5, -2.0, -2.0});
  CHECK(events.keys[0][0] == "9007199254740993");
  CHECK(events.keys[0][1] == "9007199254740992");
  const Results whole = read_table(batches.source());
  CHECK(whole.rows() == 6);
  CHECK(std::isnan(whole.numbers("x")[1]));
}

TEST_CASE("a list that is used, a stream that fails and one that is used up are errors") {
  Batches batches;
  CHECK_THROWS_WITH_AS(select_from(batches.source(), observing("hits")),
                       doctest::Contains("a list in each row"), InputError);
  const TableSource failing = batches.source(/*fails=*/true);
  CHECK_THROWS_WITH_AS(select_from(failing, observing("x")), "the table: the disk has gone", InputError);
  CHECK_THROWS_WITH_AS(select_from(failing, observing("x")), doctest::Contains("read already"), InputError);
}

}  // namespace
}  // namespace bellfit::test
