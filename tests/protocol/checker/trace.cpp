#include "trace.hpp"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "checker.hpp"

namespace checker {
namespace {

constexpr std::size_t kKeptEvents = 4096;

struct Line {
  unsigned thread;
  Event event;
};

Line g_lines[kKeptEvents];
std::size_t g_line_count = 0;
std::uint64_t g_run = 0;

}  // namespace

void BeginTrace(std::uint64_t run) {
  g_run = run;
  g_line_count = 0;
}

void Record(const Event& event) { g_lines[g_line_count++ % kKeptEvents] = {ThisThread(), event}; }

void Note(const char* what, const void* address) { Record({what, address, 0, nullptr}); }

void Fail(const char* what) {
  for (std::size_t i = g_line_count > kKeptEvents ? g_line_count - kKeptEvents : 0; i != g_line_count; ++i) {
    const auto& [thread, event] = g_lines[i % kKeptEvents];
    std::printf("thread %u  %-12s %-10p %-8" PRIx64, thread, event.what, event.address, event.value);
    if (event.code != nullptr) std::printf(" @%p", event.code);
    std::printf("\n");
  }
  std::printf("run %" PRIu64 ": %s\n", g_run, what);
  std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace checker
