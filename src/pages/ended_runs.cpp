#include "ended_runs.hpp"

#include <cstring>

#include "../platform/sanitizers.hpp"
#include "accounts.hpp"
#include "page_lock.hpp"
#include "protection.hpp"
#include "runs.hpp"
#include "strata/base/damage.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr unsigned char kEndedByte = 0xDD;

// Queues of runs, oldest first, whose `head` is the number of their ending.
constinit Account g_ended_frames;
constinit Account g_ended_level;
constinit Account g_ended_others;
constinit Relaxed<std::uint32_t> g_frame_endings;
constinit Relaxed<std::uint32_t> g_level_endings;
constinit Relaxed<std::size_t> g_ended_limit{16 * kMiB};
constinit std::size_t g_ended_resident = 0;

// ASan and Valgrind see the pages as closed, and say more than a fault would.
bool ProtectsEnded() noexcept {
  return g_ended_limit.Get() != 0 && protection::IsPossible() && !IsUnderChecker();
}

void Push(Account& queue, Page* run, std::size_t pages, std::uint32_t ending) noexcept {
  OpenRun(queue, run, pages, PageKind::kEnded, nullptr);
  run->head = ending;
  queue.committed.Add(PageBytes(pages));
  if (!protection::Has(run, protection::kDiscarded)) g_ended_resident += PageBytes(pages);
}

std::span<Page> PopOldest(Account& queue) noexcept {
  Page* run = PageWithId(queue.runs);
  const std::size_t pages = run->pages;
  CloseRun(queue, run);
  queue.committed.Subtract(PageBytes(pages));
  if (!protection::Has(run, protection::kDiscarded)) g_ended_resident -= PageBytes(pages);
  return {run, pages};
}

void ReleaseOldest(Account& queue) noexcept {
  const std::span<Page> run = PopOldest(queue);
  if (protection::Has(run.data(), protection::kFilled)) {
    const auto* bytes = Pointer<const unsigned char>(MemoryOf(run.data()));
    const auto* end = bytes + PageBytes(run.size());
    while (bytes != end && *bytes == kEndedByte) ++bytes;
    if (bytes != end) NoteDamage(Address(bytes));
  }
  protection::Release(run.data(), run.size());
}

void ReleaseOverdue() noexcept {
  while (g_ended_frames.runs != 0 &&
         !IsStillHeld(Lifetime::kFrame, static_cast<std::uint32_t>(PageWithId(g_ended_frames.runs)->head))) {
    ReleaseOldest(g_ended_frames);
  }
  while (g_ended_level.runs != 0 &&
         !IsStillHeld(Lifetime::kLevel, static_cast<std::uint32_t>(PageWithId(g_ended_level.runs)->head))) {
    const std::span<Page> run = PopOldest(g_ended_level);
    Push(g_ended_others, run.data(), run.size(), 0);
  }
  while (g_ended_others.committed.Get() > g_ended_limit.Get()) ReleaseOldest(g_ended_others);
}

}  // namespace

// All frame allocators end once in a frame, so a frame has passed when one of them ends again.
void NoteEnding(Account& account, Account* stack, Lifetime lifetime) noexcept {
  const PageLock lock;
  account.ended_as = lifetime;
  if (stack != nullptr) stack->ended_as = lifetime;
  if (lifetime == Lifetime::kLevel) g_level_endings.Add(1);
  if (lifetime == Lifetime::kFrame) {
    if (account.last_ending == g_frame_endings.Get() || account.last_ending == 0) g_frame_endings.Add(1);
    account.last_ending = g_frame_endings.Get();
  }
  ReleaseOverdue();
}

std::uint32_t NewestEnding(Lifetime lifetime) noexcept {
  return (lifetime == Lifetime::kFrame ? g_frame_endings : g_level_endings).Get();
}

bool IsStillHeld(Lifetime lifetime, std::uint32_t ending) noexcept {
  return ProtectsEnded() && lifetime != Lifetime::kOther &&
         NewestEnding(lifetime) - ending <= (lifetime == Lifetime::kFrame ? tune::kEndedFramesHeld : 0);
}

bool HoldEnded(Account& account, Page* first, std::size_t pages) noexcept {
  const Lifetime lifetime = account.ended_as;
  const bool fits = PageBytes(pages) <= g_ended_limit.Get();
  if (!fits && !IsStillHeld(lifetime, NewestEnding(lifetime))) return false;
  first->carved.Set(0);
  const bool is_protected = ProtectsEnded() && protection::Protect(first, pages, 0);
  if (!is_protected && !fits) return false;
  accounts::WriteOff(account, pages);
  if (is_protected && g_ended_resident + PageBytes(pages) > g_ended_limit.Get())
    protection::Discard(first, pages);
  if (!is_protected && !IsUnderChecker()) {
    std::memset(Pointer(MemoryOf(first)), kEndedByte, PageBytes(pages));
    first->carved.Set(protection::kFilled);
  }
  const Lifetime queue = is_protected ? lifetime : Lifetime::kOther;
  Push(queue == Lifetime::kFrame   ? g_ended_frames
       : queue == Lifetime::kLevel ? g_ended_level
                                   : g_ended_others,
       first, pages, NewestEnding(lifetime));
  ReleaseOverdue();
  return true;
}

bool ReleaseEndedRuns() noexcept {
  bool any = false;
  if constexpr (kDebug) {
    for (Account* queue : {&g_ended_others, &g_ended_level, &g_ended_frames}) {
      for (; queue->runs != 0; any = true) ReleaseOldest(*queue);
    }
  }
  return any;
}

void SetEndedLimit(std::size_t bytes) noexcept {
  const PageLock lock;
  g_ended_limit.Set(bytes);
  ReleaseOverdue();
}

// Each run goes round its queue once, which keeps their order.
void TrimEndedRuns() noexcept {
  const PageLock lock;
  while (g_ended_others.runs != 0) ReleaseOldest(g_ended_others);
  for (Account* queue : {&g_ended_level, &g_ended_frames}) {
    for (std::size_t left = g_ended_resident != 0 ? queue->committed.Get() : 0;
         left != 0 && queue->runs != 0;) {
      const auto ending = static_cast<std::uint32_t>(PageWithId(queue->runs)->head);
      const std::span<Page> run = PopOldest(*queue);
      if (!protection::Has(run.data(), protection::kDiscarded)) protection::Discard(run.data(), run.size());
      Push(*queue, run.data(), run.size(), ending);
      left = Excess(left, PageBytes(run.size()));
    }
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
