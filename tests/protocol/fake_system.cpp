#include "fake_system.hpp"

#include "checker/checker.hpp"
#include "core/fork.hpp"
#include "pages/clock.hpp"
#include "platform/os.hpp"
#include "strata/core/allocator_base.hpp"

namespace protocol {
namespace {

// Never reused, so that any use after its release is reported. The counters order nothing.
alignas(64) char g_bookkeeping[64 * 1024];
std::atomic<std::size_t> g_bookkeeping_used{0};
std::atomic<strata::detail::clock::Time> g_time{0};
std::atomic<unsigned> g_wakes{0};
bool g_fences_refused = false;

}  // namespace

void RefuseFences() { g_fences_refused = true; }

}  // namespace protocol

namespace strata {

platform::Machine platform::Describe() noexcept {
  return {.fence_all_threads = []() noexcept {
    if (!protocol::g_fences_refused) checker::FenceAllThreads();
    return !protocol::g_fences_refused;
  }};
}

bool platform::WatchThreadExit(ThreadExit* /*exit*/) noexcept { return true; }
void platform::Sleep(std::uint32_t /*microseconds*/) noexcept { checker::Yield(); }

// A sleeper leaves only once it is woken, so a lost wake-up is a deadlock.
void platform::Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
  const unsigned wakes = protocol::g_wakes.load();
  if (word.load() != value) return;
  while (protocol::g_wakes.load(std::memory_order_relaxed) == wakes) checker::Yield();
}

void platform::Wake(std::atomic<std::uint32_t>& /*word*/) noexcept { protocol::g_wakes.fetch_add(1); }

}  // namespace strata

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Relaxed<const Watcher*> g_watcher;

void WatchForks() noexcept {}
std::uintptr_t os::ThreadId() noexcept { return checker::ThisThread() + 1; }
void os::YieldThread() noexcept { checker::Yield(); }

// Each frame is so long that every cache is due.
void clock::CountFrame() noexcept { protocol::g_time.fetch_add(tune::kColdAfter, std::memory_order_relaxed); }
clock::Time clock::Now() noexcept { return protocol::g_time.load(std::memory_order_relaxed); }
clock::Time clock::Advance() noexcept { return Now(); }
bool clock::FramesAreRunning() noexcept { return true; }

void* AllocBookkeeping(std::size_t bytes) noexcept {
  const std::size_t at =
      protocol::g_bookkeeping_used.fetch_add(AlignUp(bytes, 64), std::memory_order_relaxed);
  if (at + bytes > sizeof protocol::g_bookkeeping) checker::Fail("too little bookkeeping memory");
  return protocol::g_bookkeeping + at;
}

void FreeBookkeeping(void* p, std::size_t bytes) noexcept { checker::Close(p, bytes); }

AllocatorBase::AllocatorBase(const Options& /*options*/, const Traits& engine_traits,
                             AllocatorBase* its_level) noexcept
    : id(1), traits(engine_traits), level(its_level), own_budget(0), name(""), short_name_() {
  account.owner = this;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
