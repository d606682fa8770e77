#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "bellfit/commands.hpp"

namespace bellfit::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEraseLine = "\r\x1b[K";

/// A failure here has nowhere to be reported.
void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string with_prefix(double count) {
  for (const char* prefix : {"", "k", "M", "G"}) {
    if (count < 999.5) return fmt::format("{:.3g}{}", count, prefix);
    count /= 1000;
  }
  return fmt::format("{:.3g}T", count);
}

std::string as_time(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::string bar_text(std::string_view unit, double done, double total, double seconds) {
  constexpr int kWidth = 24;
  const std::string rate = fmt::format("{} {}/s", with_prefix(done / seconds), unit);
  if (total <= 0) return fmt::format("{} {}, {}", with_prefix(done), unit, rate);
  const double share = std::min(done / total, 1.0);
  return fmt::format("[{:<{}}] {:3.0f}%  {}, {} left", std::string(static_cast<int>(share * kWidth), '#'),
                     kWidth, 100 * share, rate, as_time(seconds * (1 - share) / share));
}

}  // namespace

Console::Console()
    : next_drawing_(Clock::now() + 1s), stage_start_(Clock::now()), last_report_(stage_start_) {}

Observer Console::observer(bool quiet, bool verbose) {
  Observer observer;
  if (!quiet) observer.note = [this](std::string_view note) { say("note: ", note); };
  if (verbose) observer.detail = [this](std::string_view detail) { say("", detail); };
  if (!quiet && ::isatty(STDERR_FILENO) != 0) {
    observer.progress = [this](std::string_view unit, std::int64_t done, std::int64_t total) {
      progress(unit, done, total);
    };
  }
  return observer;
}

void Console::say(std::string_view kind, std::string_view message) {
  erase_bar();
  print(fmt::format("bellfit: {}{}\n", kind, printable(message)));
}

void Console::say_lines(std::string_view kind, std::string_view message) {
  std::size_t end = message.find('\n');
  say(kind, message.substr(0, end));
  while (end != std::string_view::npos) {
    message.remove_prefix(end + 1);
    end = message.find('\n');
    print(printable(message.substr(0, end)) + '\n');
  }
}

void Console::progress(std::string_view unit, std::int64_t done, std::int64_t total) {
  const Clock::time_point now = Clock::now();
  if (unit != unit_ || done < done_) stage_start_ = last_report_;
  unit_ = unit;
  done_ = done;
  last_report_ = now;
  if (done == total) return erase_bar();
  if (now < next_drawing_ || done == 0) return;
  next_drawing_ = now + 100ms;
  const std::chrono::duration<double> taken = now - stage_start_;
  // The cursor goes back to the start, so that rows on the same terminal write over the bar, not after it.
  print(fmt::format("{}{}\r", kEraseLine,
                    bar_text(unit, static_cast<double>(done), static_cast<double>(total), taken.count())));
  shows_bar_ = true;
}

void Console::erase_bar() {
  if (shows_bar_) print(kEraseLine);
  shows_bar_ = false;
}

}  // namespace bellfit::cli
