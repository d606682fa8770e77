#include "write/output_file.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "bellfit/errors.hpp"
#include "support/scratch.hpp"
#include "write/writer.hpp"

namespace bellfit::table::test {
namespace {

namespace fs = std::filesystem;

/// Lets a write fail instead of ending the process.
class IgnoredSignal {
 public:
  explicit IgnoredSignal(int number) : number_(number), earlier_(std::signal(number, SIG_IGN)) {}
  ~IgnoredSignal() { std::signal(number_, earlier_); }

 private:
  int number_;
  void (*earlier_)(int);
};

/// Stands in for a disk that fills up.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit limit = {bytes, earlier_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &earlier_); }

 private:
  IgnoredSignal signal_{SIGXFSZ};
  rlimit earlier_{};
};

void write_whole(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

TEST_CASE("an earlier file is replaced only by a whole one") {
  const ScratchFolder folder;
  const std::string path = folder.write("out.csv", "earlier");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  std::string expected = "earlier";
  SUBCASE("after a commit, which keeps the permissions") {
    write_whole(path, expected = "new");
    CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  }
  SUBCASE("without a commit") {
    OutputFile file(path);
    file.write("half");
    CHECK(folder.read("out.csv") == "earlier");
  }
  SUBCASE("when a signal ends the run") {
    OutputFile file(path);
    remove_unfinished_outputs();
    CHECK(folder.entries() == Strings{"out.csv"});
  }
  SUBCASE("when the disk fills up while threads write") {
    const auto write_too_much = [&] {
      const Values values(600'000, 1.5);
      const FileSizeLimit limit(100'000);
      Writer writer({path, {}}, {"x"}, 3);
      writer.write(std::ssize(values), {{Numbers{values}}});
      writer.finish();
    };
    CHECK_THROWS_AS(write_too_much(), RunError);
  }
  CHECK(folder.read("out.csv") == expected);
  CHECK(folder.entries() == Strings{"out.csv"});
}

TEST_CASE("a symbolic link is written through, even to a file that does not exist yet") {
  const ScratchFolder folder;
  fs::create_symlink("target", folder.path("link"));
  for (const char* bytes : {"first", "second"}) {
    write_whole(folder.path("link"), bytes);
    CHECK(fs::is_symlink(folder.path("link")));
    CHECK(folder.read("target") == bytes);
  }
}

TEST_CASE("devices are written directly") {
  write_whole("/dev/null", "bytes");
  CHECK(fs::is_character_file("/dev/null"));
  CHECK_THROWS_WITH_AS(write_whole("/dev/full", "bytes"), "cannot write /dev/full: No space left on device",
                       RunError);
}

TEST_CASE("a named pipe gets the bytes until its reader goes away") {
  const ScratchFolder folder;
  const IgnoredSignal ignored(SIGPIPE);
  REQUIRE(::mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  Descriptor reader(::open(folder.path("pipe").c_str(), O_RDONLY | O_NONBLOCK));
  OutputFile file(folder.path("pipe"));
  file.write("abc");
  std::string received(3, ' ');
  CHECK(::read(reader.get(), received.data(), received.size()) == 3);
  CHECK(received == "abc");
  reader = Descriptor();
  CHECK_THROWS_AS(file.write("more"), OutputClosed);
}

TEST_CASE("a path that cannot be a file is bad usage") {
  const ScratchFolder folder;
  check_input_error([&] { write_whole(folder.path("absent/out.csv"), ""); },
                    {"cannot write", "absent/out.csv"});
  check_input_error([&] { write_whole(folder.path(""), ""); }, {"directory"});
  CHECK(folder.entries().empty());
}

TEST_CASE("an output may not be an input or another output, by any path") {
  const ScratchFolder folder;
  const Strings inputs = {folder.write("in.csv", "x\n")};
  fs::create_symlink("in.csv", folder.path("soft"));
  fs::create_hard_link(inputs[0], folder.path("hard"));
  for (const char* name : {"./in.csv", "soft", "hard"}) {
    check_input_error([&] { refuse_overwriting(Strings{folder.path(name)}, inputs); },
                      {"overwrite the input"});
  }
  check_input_error(
      [&] {
        refuse_overwriting(Strings{folder.path("new"), folder.path("./new")}, inputs);
      },
      {"two outputs"});
  CHECK_NOTHROW(refuse_overwriting(Strings{folder.path("new"), "", "", "/dev/null", "/dev/null"}, inputs));
}

}  // namespace
}  // namespace bellfit::table::test
