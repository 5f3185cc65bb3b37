// A program that ends in the way that its argument names. What it prints is checked from outside.
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <thread>

#if defined(__unix__) || defined(__APPLE__)
#include <sys/wait.h>
#include <unistd.h>
#endif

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

void* Wrapper(std::size_t size) { return strata::Alloc(size); }

[[noreturn]] void ExitUnderAScope() {
  static strata::Level level({.name = "static"});
  const strata::Scope scope(level);
  static_cast<void>(strata::Alloc(5));
  const strata::Scope on_its_stack(level.Stack());
  strata::BeginLevel("open");
  static_cast<void>(strata::Alloc(6));
  std::exit(0);
}

// A level on the heap, one that an exit handler ends, and one in which another thread goes on working.
[[noreturn]] void ExitUnderOtherScopes() {
  static const auto owned = std::make_unique<strata::Level>();
  const strata::Scope on_owned(*owned);
  const strata::Scope on_begun(strata::BeginLevel("begun"));
  std::atexit([] { strata::EndLevel(); });
  static strata::Level shared;
  static std::atomic<bool> working = false;
  std::thread([] {
    for (const strata::Scope scope(shared);; working = true) strata::Free(strata::Alloc(7));
  }).detach();
  while (!working) std::this_thread::yield();
  std::exit(0);
}

#if (defined(__unix__) || defined(__APPLE__)) && !defined(__EMSCRIPTEN__)
// The parent has printed one leak, and has another to come.
void ForkTwice() {
  static_cast<void>(strata::Heap().Alloc(11));
  static strata::Heap heap;
  static_cast<void>(heap.Alloc(12));
  std::fflush(nullptr);
  int statuses[2] = {};
  for (int& status : statuses) {
    if (fork() == 0) {
      if (&status != statuses) static_cast<void>(strata::Alloc(13));
      std::exit(0);
    }
    wait(&status);
  }
  std::printf("children %d %d\n", WEXITSTATUS(statuses[0]), WEXITSTATUS(statuses[1]));
}
#else
void ForkTwice() { std::abort(); }
#endif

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
  if (way == "scope") ExitUnderAScope();
  if (way == "scopes") ExitUnderOtherScopes();
  if (way == "wrapper") {
    static_cast<void>(Wrapper(10));
    strata::Free(Wrapper(15));
    static_cast<void>(Wrapper(20));
  }
  if (way == "fork") ForkTwice();
  if (way == "level") {
    strata::Level level;
    static_cast<void>(level.Alloc(5));
    static_cast<void>(strata::BeginLevel("open").New<Late>());
    static_cast<void>(strata::Alloc(6));
    std::exit(0);
  }
  if (way == "trace") {
    if (!strata::StartTrace("exits.trace")) return 1;
    strata::Free(strata::Alloc(77));
  }
  return way == "clean" ? 5 : 0;
}
