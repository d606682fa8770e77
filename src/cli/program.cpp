#include "cli/program.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "bellfit/bellfit.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"

namespace bellfit::cli {
namespace {

/// Ends by the signal itself, so that a shell can tell what happened.
void clean_up_and_end(int signal) {
  remove_unfinished_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  // A write then fails with an error, which the library reports or, for a closed pipe, takes as the end.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGABRT}) {
    // What the caller ignores stays ignored, as nohup needs.
    if (std::signal(signal, clean_up_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // The OpenMP runtime calls exit when it cannot start a thread.
  std::atexit(remove_unfinished_outputs);
}

ExitStatus run(std::vector<std::string> arguments, Console& console, Cluster* cluster) {
  Invocation invocation = parse_arguments(std::move(arguments));
  if (invocation.text.empty()) {
    invocation.common.run.observer = console.observer(invocation.quiet, invocation.verbose);
    invocation.common.run.cluster = cluster;
    // Open MPI gives every rank a pseudo-terminal, wherever mpirun's own output goes.
    invocation.common.output.ignore_terminal = cluster != nullptr;
    return invocation.command(invocation.common);
  }
  const bool failed = std::fputs(invocation.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0;
  if (failed && errno != EPIPE)
    throw RunError(std::string("cannot write to standard output: ") + std::strerror(errno));
  return kDone;
}

}  // namespace

void occupy_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // `open` takes the lowest free number. With the wrong direction, using the stream still fails.
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int run_program(int argc, char** argv, Cluster* cluster) {
  occupy_standard_descriptors();
  handle_signals();
  Console console;
  try {
    return run({argv + 1, argv + argc}, console, cluster);
  } catch (const OutputClosed&) {
    return kDone;
  } catch (const ExpressionError& error) {
    console.say_lines("error: ", error.what());
    return kBadInput;
  } catch (const InputError& error) {
    console.say("error: ", error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    console.say("error: ", "out of memory; use fewer events at a time, or a machine with more");
  } catch (const std::exception& error) {
    console.say("error: ", error.what());
  }
  return kRunFailed;
}

}  // namespace bellfit::cli
