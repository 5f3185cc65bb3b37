#include "faults.hpp"

#include <cstring>
#include <optional>

#include "../core/events.hpp"
#include "../core/guarded.hpp"
#include "../pages/page_lock.hpp"
#include "../pages/protection.hpp"
#include "../platform/faults.hpp"
#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

enum class Protecting { kNot, kStarting, kStarted };
constinit std::atomic<Protecting> g_protecting{Protecting::kNot};

// Out of line, so that a fault that is not Strata's needs little stack.
STRATA_DETAIL_NOINLINE void PrintFault(const void* address) noexcept {
  char lines[1536];
  constexpr std::string_view kPrefix = "strata: ";
  Text description({lines + kPrefix.size(), sizeof lines - kPrefix.size() - 1});
  DescribeAddress(address, description);
  kPrefix.copy(lines, kPrefix.size());
  description.Say("\nstrata: a debugger or a core dump has the line of the access itself.");
  std::memcpy(lines + kPrefix.size() + description.Length(), "\n", 2);
  PrintLines(lines);
}

// The program may protect the inside of a live block itself.
void ExplainFault(const void* address) noexcept {
  const Page* page = FindPage(address);
  const GuardedBlock* block = GuardAround(address);
  if (block != nullptr ? block->owner.Get() == nullptr || Address(address) - block->address >= block->size
                       : page != nullptr && page->kind.Get() == PageKind::kEnded) {
    PrintFault(address);
  }
}

constinit Listener g_fault_listener{.unloading = [] {
  if (!os::IsLastToUnload()) os::StopCatchingFaults();
}};

}  // namespace

bool StartProtecting() noexcept {
  if (Protecting expected = Protecting::kNot;
      g_protecting.compare_exchange_strong(expected, Protecting::kStarting)) {
    protection::Start(os::MostMappings());
    if (protection::IsPossible() && !IsUnderChecker()) {
      Attach(g_fault_listener);
      os::CatchFaults(ExplainFault);
    }
    g_protecting = Protecting::kStarted;
  }
  for (unsigned attempt = 0; g_protecting != Protecting::kStarted && attempt != tune::kTrimWaitsForLocked;)
    Backoff(attempt++);
  const PageLock lock;
  return protection::IsPossible();
}

void DescribeAddress(const void* address, Text& text) noexcept {
  Announce(&Listener::describe, address, text);
  const Page* page = FindPage(address);
  if (text.Length() != 0 || page == nullptr) return;
  // Only the inside of a huge block needs the lock to be told from free pages.
  const PageKind kind = page->kind.Get();
  std::optional<TryPageLock> lock;
  if (kind == PageKind::kNone && !lock.emplace()) {
    text.Say("%p is in Strata's pages.", address);
  } else if (const AllocatorBase* owner = OwnerOf(address); owner == nullptr) {
    text.Say(
        kind == PageKind::kBookkeeping ? "%p is in Strata's own records."
        : kind == PageKind::kEnded
            ? "ended lifetime: %p is in the memory of an ended level or frame."
            : "%p is in pages that no allocator holds: its block was freed, or its level or frame has ended.",
        address);
  } else if (kind == PageKind::kBucket && page->BlockSize() != 0) {
    const std::size_t size = page->BlockSize();
    text.Say("%p is %zu bytes into a block of at most %zu bytes of \"%s\".", address,
             Address(address) % kPageSize % size, size, owner->name);
  } else {
    text.Say("%p is in \"%s\".", address, owner->name);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
