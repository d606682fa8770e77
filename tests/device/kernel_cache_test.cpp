#include "device/kernel_cache.hpp"

#include <doctest/doctest.h>

#include <thread>

#include "support/scratch.hpp"

namespace bellfit::device {
namespace {

TEST_CASE("a cached kernel comes back only whole, and for its own key") {
  const table::test::ScratchFolder folder;
  const KernelCache cache(folder.path(""));
  const std::string code("machine\0code", 12);
  CHECK_FALSE(cache.find("key"));
  cache.keep("key", code);
  CHECK(cache.find("key") == code);
  CHECK_FALSE(cache.find("other"));

  REQUIRE(folder.entries().size() == 1);
  const std::string name = folder.entries().front();
  const std::string entry = folder.read(name);
  for (std::size_t place = 0; place < entry.size(); ++place) {
    std::string flipped = entry;
    flipped[place] ^= 1;
    for (const std::string& damaged : {flipped, entry.substr(0, place)}) {
      folder.write(name, damaged);
      CHECK_FALSE(cache.find("key"));
    }
  }
  cache.keep("key", code);
  CHECK(cache.find("key") == code);
}

TEST_CASE("a kernel cache that cannot be written keeps nothing") {
  const table::test::ScratchFolder folder;
  const KernelCache cache(folder.write("file", "") + "/below");
  cache.keep("key", "code");
  CHECK_FALSE(cache.find("key"));
}

TEST_CASE("a kernel cache that others are writing never lacks or mixes an entry") {
  const table::test::ScratchFolder folder;
  const KernelCache cache(folder.path("new/cache"));
  const std::string code(100'000, 'c');
  cache.keep("key", code);
  const std::jthread writer([&] {
    for (int i = 0; i < 100; ++i) cache.keep("key", code);
  });
  int whole = 0;
  for (int i = 0; i < 100; ++i) whole += cache.find("key") == code ? 1 : 0;
  CHECK(whole == 100);
}

}  // namespace
}  // namespace bellfit::device
