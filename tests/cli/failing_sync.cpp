// Preloaded into the program, this stands in for a disk that fails the nth fsync.

#include <cerrno>
#include <cstdlib>

extern "C" int fsync(int /*descriptor*/) {
  static long calls = 0;
  if (++calls != std::strtol(std::getenv("FAILING_SYNC"), nullptr, 10)) return 0;
  errno = EIO;
  return -1;
}
