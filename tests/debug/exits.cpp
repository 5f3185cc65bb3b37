// A program that ends in the way that its argument names. What it prints is checked from outside.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "strata/strata.h"
#include "strata/strata.hpp"

namespace {

struct Late {
  ~Late() {
    strata::Free(block);
    if (leaks) static_cast<void>(strata::Alloc(33));
  }
  void* block = nullptr;
  bool leaks = false;
};

// It is made before the library is first used, and so is destroyed after anything that the library registers.
Late g_late;
thread_local Late t_late;

// The fast variant does nothing, and says so.
bool IsUntracked() {
  strata::SetCallStacks(true);
  strata::MarkPermanent(&g_late);
  const strata::LeakReport report = strata::LeaksSince(strata::TakeCheckpoint());
  std::fputs(report.ToString().c_str(), stderr);
  return !report.tracked && !strata::Shutdown().tracked && !strata::StartTrace("never.trace") &&
         !strata::StopTrace() && std::fopen("never.trace", "r") == nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view way = argc > 1 ? argv[1] : "";
  g_late.block = strata::Alloc(1);
#if !defined(THREAD_LOCALS_OUTLIVE_THE_REPORT)
  t_late.block = strata::Alloc(2);
#endif
  strata::MarkPermanent(strata::Alloc(4));
  if (way != "leak") strata::SetLeakExitStatus(23);
  std::fputs("buffered output\n", stdout);

  if (way == "handler") {
    strata_set_leak_exit_status(24);
    strata_set_message_handler([](const char* text) {
      void* scratch = strata::Alloc(100);
      std::printf("<%s>", text);
      strata::Free(scratch);
    });
    strata::Initialize({.budgets = {{"mispelt", 1 << 20}}});
    g_late.leaks = true;
  }
  if (way == "leak" || way == "status" || way == "fast") {
    static_cast<void>(strata::New<double>());
    g_late.leaks = true;
  }
  if (way == "fast") return IsUntracked() ? 0 : 1;
  if (way == "shutdown") {
    static_cast<void>(strata::New<float>());
    static_cast<void>(strata::Shutdown());
    std::exit(0);
  }
  if (way == "earlier") {
    strata::Heap heap;
    static_cast<void>(heap.New<char>());
  }
  if (way == "trace") {
    if (!strata::StartTrace("exits.trace")) return 1;
    strata::Free(strata::Alloc(77));
  }
  return way == "clean" ? 5 : 0;
}
