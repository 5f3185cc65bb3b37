#include "game/crew.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>
#include <tuple>

namespace strata::bench::game {
namespace {

// Where the system refuses, the scheduler's choice stands.
void KeepCoreForCaller(std::span<std::thread> others) noexcept {
  cpu_set_t cores;
  const int current = sched_getcpu();
  if (current < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) return;
  const auto own = static_cast<std::size_t>(current);
  CPU_CLR(own, &cores);
  for (std::thread& thread : others) pthread_setaffinity_np(thread.native_handle(), sizeof cores, &cores);
  CPU_ZERO(&cores);
  CPU_SET(own, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace

void Crew::Futex::Set(State next) noexcept {
  state.store(next, std::memory_order_release);
  syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
}

std::uint32_t Crew::Futex::WaitWhile(State current) noexcept {
  for (;;) {
    const std::uint32_t seen = state.load(std::memory_order_acquire);
    if (seen != current) return seen;
    syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, seen, nullptr);
  }
}

Crew::Crew(Record& record, Work work, void* game) {
  record.own_futexes_begin = reinterpret_cast<std::uintptr_t>(futexes_.data());
  record.own_futexes_end = reinterpret_cast<std::uintptr_t>(futexes_.data() + kSize);
  for (std::uint32_t member = 0; member < kSize; ++member) {
    futexes_[member].state = kWorking;
    threads_[member] = std::thread([&futex = futexes_[member], work, game, member] {
      for (futex.Set(kAsleep); futex.WaitWhile(kAsleep) == kWorking; futex.Set(kAsleep)) work(game, member);
    });
  }
  Wait();
  KeepCoreForCaller(threads_);
}

Crew::~Crew() {
  Wait();
  for (Futex& futex : futexes_) futex.Set(kDismissed);
  for (std::thread& thread : threads_) thread.join();
}

void Crew::Wake(std::uint32_t member) noexcept { futexes_[member].Set(kWorking); }

void Crew::Wait() noexcept {
  for (Futex& futex : futexes_) std::ignore = futex.WaitWhile(kWorking);
}

}  // namespace strata::bench::game
