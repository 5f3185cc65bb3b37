// Relacy's threads are fibers. Left alone it would switch at nearly every step, and no thread would ever
// stall for the whole of another's call. So it is asked only after bursts, of very different lengths.
#include "schedule.hpp"

#include <link.h>

#include <csignal>
#include <cstring>
#include <limits>
#include <random>
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <sstream>

#include "checker.hpp"
#include "memory.hpp"
#include "trace.hpp"

namespace checker {
namespace {

constexpr unsigned kMostSteps = 1'000'000;
constexpr std::size_t kMostThreadLocalBytes = 256;

struct Fiber {
  char locals[kMostThreadLocalBytes];
  const void* polled;
};

Program g_program;
std::minstd_rand g_random;
std::uint64_t g_runs_begun = 0;
bool g_running = false;
unsigned g_steps = 0;
unsigned g_burst = 0;
unsigned g_longest_burst_log = 0;
unsigned g_current = 0;
Fiber g_fibers[kThreads];

// The program's thread-local variables, which the fibers take turns in.
char* g_locals = nullptr;
std::size_t g_local_bytes = 0;
Fiber g_new_fiber;

int FindLocals(dl_phdr_info* program, std::size_t /*size*/, void* /*data*/) {
  for (unsigned i = 0; i != program->dlpi_phnum; ++i) {
    if (program->dlpi_phdr[i].p_type == PT_TLS) g_local_bytes = program->dlpi_phdr[i].p_memsz;
  }
  g_locals = static_cast<char*>(program->dlpi_tls_data);
  return 1;
}

void Enter(unsigned thread) {
  ActAs(thread);
  g_burst = Choose(1U << Choose(g_longest_burst_log + 1));
}

void CountStep() {
  if (++g_steps == kMostSteps) Fail("deadlock or livelock");
}

struct Suite : rl::test_suite<Suite, kThreads> {
  static void before() {
    BeginTrace(++g_runs_begun);
    ResetMemory();
    for (Fiber& fiber : g_fibers) fiber = g_new_fiber;
    std::memcpy(g_locals, g_new_fiber.locals, g_local_bytes);
    g_steps = 0;
    g_longest_burst_log = 3 + Choose(7);
    g_program.before();
    g_running = true;
  }
  static void thread(unsigned index) {
    Enter(index);
    g_program.thread(index);
  }
  static void after() {
    g_running = false;
    g_program.after();
  }
};

}  // namespace

unsigned Choose(std::size_t count) { return static_cast<unsigned>((g_random() >> 4) % count); }

unsigned ThisThread() { return g_current; }

bool ThreadsAreRunning() { return g_running; }

void ActAs(unsigned thread) {
  std::memcpy(g_fibers[g_current].locals, g_locals, g_local_bytes);
  std::memcpy(g_locals, g_fibers[thread].locals, g_local_bytes);
  g_current = thread;
}

// A spin counts as one step of a burst, or else a lock that is only tried would nearly always come in time.
void Step(const void* polled) {
  CountStep();
  const unsigned self = g_current;
  const bool spinning = polled != nullptr && polled == g_fibers[self].polled;
  g_fibers[self].polled = polled;
  if (!g_running || (spinning && Choose(32) != 0) || g_burst-- != 0) return;
  rl::ctx().sched();
  Enter(self);
}

void Yield() {
  CountStep();
  if (!g_running) Fail("deadlock: a thread waits, and all others are at rest");
  const unsigned self = g_current;
  rl::ctx().yield(1, RL_INFO);
  Enter(self);
}

void Explore(const Program& program, std::uint64_t runs, std::uint64_t seed) {
  g_program = program;
  g_random.seed(seed);
  dl_iterate_phdr(FindLocals, nullptr);
  if (g_locals == nullptr || g_local_bytes > kMostThreadLocalBytes) Fail("cannot swap the thread-local data");
  std::memcpy(g_new_fiber.locals, g_locals, g_local_bytes);
  std::signal(SIGABRT, [](int /*signal*/) { Fail("failed assertion"); });  // NOLINT(bugprone-signal-handler)
  std::signal(SIGSEGV, [](int /*signal*/) { Fail("wild pointer"); });      // NOLINT(bugprone-signal-handler)
  WatchMemory();

  std::ostream nowhere(nullptr);
  rl::test_params params;
  params.iteration_count = runs;
  params.execution_depth_limit = std::numeric_limits<unsigned>::max();
  params.output_stream = params.progress_stream = &nowhere;
  const rl::test_result_e result =
      rl::run_test<Suite, rl::random_scheduler<kThreads>>(params, nowhere, false);
  if (result != rl::test_result_success || g_runs_begun != runs) Fail("Relacy stopped early");
}

}  // namespace checker
