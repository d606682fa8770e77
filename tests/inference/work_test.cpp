#include "inference/work.hpp"

#include <doctest/doctest.h>

#include "engine/harness.hpp"

namespace bellfit::test {
namespace {

bool fits_on_gpu(const std::string& shapes, std::size_t columns, double groups, double events) {
  const model::Model model = model_for(options_of(shapes), events_of(Table(columns, {0, 1})));
  return inference::is_worth_a_gpu(groups * inference::seconds_to_fit(*model.layout, {}, events),
                                   inference::gpu_wait_to_fit(*model.layout));
}

TEST_CASE("auto: a GPU gets much work, but not a few fits of a model whose steps it takes slowly") {
  CHECK_FALSE(fits_on_gpu("2gauss", 1, 1, 1000));
  CHECK(fits_on_gpu("2gauss", 1, 100'000, 1000));
  CHECK_FALSE(fits_on_gpu("4gauss", 8, 1, 10'000));
  CHECK(fits_on_gpu("4gauss", 8, 1, 10'000'000));
}

}  // namespace
}  // namespace bellfit::test
