// A whole port of Strata, to a machine with a fixed array and no virtual memory. Compile it and
// `src/strata.cpp` with `-DSTRATA_CUSTOM_PLATFORM`. It uses the standard library where a console would call
// its SDK.
#include "strata/platform.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

namespace {

// All the memory that Strata will have. A static array starts as zeros, as it must.
std::byte g_memory[std::size_t{512} << 20];

// Every waiter sleeps on this one count, so `Wake` never touches a word that may have ended. Strata's locks
// are seldom contended, so waking all the waiters costs little.
std::atomic<std::uint32_t> g_wakes{0};

// It has no destructor, so it can still be set while the thread's other variables are being destroyed.
thread_local strata::platform::ThreadExit* t_exit = nullptr;

struct AtThreadExit {
  ~AtThreadExit() {
    if (strata::platform::ThreadExit* exit = std::exchange(t_exit, nullptr)) exit->run(*exit);
  }
};

}  // namespace

strata::platform::Machine strata::platform::Describe() noexcept { return {.fixed_memory = g_memory}; }

// With fixed memory, Strata never calls these four.
void* strata::platform::Reserve(std::size_t /*bytes*/) noexcept { return nullptr; }
void strata::platform::Release(void* /*memory*/, std::size_t /*bytes*/) noexcept {}
bool strata::platform::Commit(void* /*memory*/, std::size_t /*bytes*/) noexcept { return false; }
bool strata::platform::Discard(void* /*memory*/, std::size_t /*bytes*/) noexcept { return false; }

std::uint64_t strata::platform::Milliseconds() noexcept {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::duration_cast<std::chrono::milliseconds>(now).count());
}

void strata::platform::Sleep(std::uint32_t microseconds) noexcept {
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
}

// The count is read before the word, so a `Wake` that comes between the test and the sleep ends the sleep.
void strata::platform::Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
  const std::uint32_t wakes = g_wakes.load();
  if (word.load() == value) g_wakes.wait(wakes);
}

void strata::platform::Wake(std::atomic<std::uint32_t>& /*word*/) noexcept {
  ++g_wakes;
  g_wakes.notify_all();
}

// A thread that uses Strata again after this destructor has run keeps its caches until the program ends.
bool strata::platform::WatchThreadExit(ThreadExit* exit) noexcept {
  thread_local const AtThreadExit at_exit;
  t_exit = exit;
  return true;
}

void strata::platform::WriteMessage(const char* lines) noexcept { std::fputs(lines, stderr); }
