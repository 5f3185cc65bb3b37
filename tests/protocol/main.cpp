// Plays a scenario, and checks the heap once the threads are at rest. With no argument, lists the scenarios.
// usage: PROGRAM SCENARIO RUNS SEED
#include <cstdio>
#include <cstdlib>

#include "core/housekeeping.hpp"
#include "fake_pages.hpp"
#include "fake_system.hpp"
#include "heap/huge_blocks.hpp"
#include "ledger.hpp"
#include "pages/page_source.hpp"
#include "scenarios.hpp"
#include "user.hpp"

namespace protocol {
namespace {

using checker::Choose;
using checker::kThreads;

constexpr unsigned kMostCalls = 5;

const Scenario* g_scenario = nullptr;
bool g_fence_is_withdrawn = false;  // Then nobody but its owner can empty a private cache's inbox.
Hand g_hands[kThreads];
std::atomic<void*> g_passed{nullptr};

bool MayCall(unsigned thread, Call call) {
  return g_scenario->roles[thread].find(call) != std::string_view::npos;
}

std::size_t AnySize() { return g_scenario->variable && Choose(2) == 0 ? kVariable : kSmall; }

void MakeCall(std::string_view calls) {
  Hand& hand = g_hands[checker::ThisThread()];
  switch (static_cast<Call>(calls[Choose(calls.size())])) {
    case kAllocate: return hand.Add(Allocate(AnySize()));
    case kFree:
      if (void* block = hand.Take()) Release(block);
      return;
    case kFreeAll:
      while (void* block = hand.Take()) Release(block);
      return;
    case kResize:
      if (void* block = hand.Take()) hand.Add(Resize(block, kSmall + Choose(kVariable)));
      return;
    case kAskForHuge: return hand.Add(Allocate(strata::detail::tune::kLeastHuge));
    case kPass: return hand.Add(g_passed.exchange(hand.Take(), std::memory_order_acq_rel));
    case kTrim: checker::Note("trims"); return TheHeap().Trim(strata::detail::Tidy::kIdle);
    case kKeepHouse: checker::Note("keeps house"); return strata::detail::KeepHouseAfterFrame();
    case kCount: return static_cast<void>(TheHeap().Count());
    case kValidate:
      checker::Note("validates");
      if (!TheHeap().Validate()) checker::Fail("Validate fails while threads run");
      return;
    case kExit: return EndThread();
    case kReset: ledger::Clear(); return TheHeap().Clear();
    case kClose:
      ledger::Clear();
      TheHeap().Detach();
      TheHeap().Clear();
      TheHeap().Destroy();
      return checker::Close(&TheHeap(), sizeof TheHeap());
  }
  checker::Fail("no such call");
}

void Deal(Hand& stock) {
  while (stock.Size() != 0) {
    const unsigned thread = Choose(kThreads);
    if (MayCall(thread, kFree) || MayCall(thread, kFreeAll)) g_hands[thread].Add(stock.Take());
  }
}

void Stock(unsigned owner) {
  checker::ActAs(owner);
  Hand stock;
  for (unsigned count = 1 + Choose(g_scenario->owners == 1 ? 18 : 10); count != 0; --count)
    stock.Add(Allocate(AnySize()));
  const bool shares = Choose(2) == 0;
  for (const std::size_t keep = 1 + Choose(Choose(4) == 0 ? 18 : 5); stock.Size() > keep;) {
    checker::ActAs(shares && Choose(2) == 0 ? kThreads - 1 : owner);
    Release(stock.Take());
  }
  if (!MayCall(0, kReset) && !MayCall(0, kClose)) Deal(stock);
}

void StockFullBucket() {
  checker::ActAs(0);
  void* first = Allocate(kSmall);
  checker::ActAs(1);
  Release(first);
  checker::ActAs(0);
  Hand stock;
  while (stock.Size() != strata::detail::kPageSize / kSmall) stock.Add(Allocate(kSmall));
  Deal(stock);
}

void StockOrphan() {
  checker::ActAs(0);
  Release(Allocate(kSmall));
  TheHeap().Trim(strata::detail::Tidy::kIdle);
  checker::ActAs(1);
  Hand stock;
  for (unsigned count = 5 + Choose(3); count != 0; --count) stock.Add(Allocate(kSmall));
  EndThread();
  Deal(stock);
}

void Prepare() {
  MapPages();
  OpenHeap();
  g_fence_is_withdrawn = g_scenario->no_fence && Choose(2) == 0;
  if (g_scenario->no_fence && !g_fence_is_withdrawn) RefuseFences();
  if (g_scenario->start == Start::kFullBucket) {
    StockFullBucket();
  } else if (g_scenario->start == Start::kOrphan) {
    StockOrphan();
  } else {
    for (unsigned owner = 0; owner != g_scenario->owners; ++owner) Stock(owner);
  }
  for (unsigned calls = g_scenario->history.empty() ? 0 : Choose(4); calls != 0; --calls) {
    checker::ActAs(Choose(g_scenario->owners));
    MakeCall(g_scenario->history);
  }
  if (g_fence_is_withdrawn) RefuseFences();
  if (g_scenario->scarce) LimitPages(Choose(2));
  checker::Note("-- threads");
}

void Play(unsigned thread) {
  if (g_scenario->roles[thread].empty()) return;
  const bool once = MayCall(thread, kReset) || MayCall(thread, kClose);
  for (unsigned calls = once ? 1 : 1 + Choose(kMostCalls); calls != 0; --calls)
    MakeCall(g_scenario->roles[thread]);
}

void CheckCounts() {
  const strata::detail::Usage usage = TheHeap().Count();
  const ledger::Total total = ledger::Sum();
  if (usage.blocks != total.blocks || usage.bytes != total.bytes) checker::Fail("wrong counts at rest");
}

// With no call from its owner, no block stays in an inbox or an outbox.
void CheckHousekeeping() {
  constexpr unsigned kFrames = 8;
  for (unsigned frame = 0; frame != kFrames; ++frame) strata::detail::KeepHouseAfterFrame();
  strata::detail::VisitRuns(TheAccount(), [](strata::detail::Page& page) {
    if (static_cast<strata::detail::HeapCache*>(page.cache.Get())->HasInbox())
      checker::Fail("block stranded in an inbox");
  });
  for (unsigned thread = 0; thread != kThreads; ++thread) {
    checker::ActAs(thread);
    const auto* cache =
        static_cast<strata::detail::HeapCache*>(TheHeap().Cached(strata::detail::ThisThread()));
    if (cache != nullptr && !cache->outbox.IsEmpty()) checker::Fail("block stranded in an outbox");
  }
}

void CheckAtRest() {
  checker::Note("-- at rest");
  if (MayCall(0, kClose)) return;
  CheckCounts();
  if (!TheHeap().Validate()) checker::Fail("Validate fails at rest");
  if (!g_fence_is_withdrawn && Choose(2) == 0) CheckHousekeeping();
  g_hands[0].Add(g_passed.load());
  for (unsigned thread = 0; thread != kThreads; ++thread) {
    checker::ActAs(thread);
    while (void* block = g_hands[thread].Take()) Release(block);
    if (g_scenario->no_fence) EndThread();
  }
  CheckCounts();
  TheHeap().Trim(strata::detail::Tidy::kIdle);
  if (PagesOut() != 0) checker::Fail("page lost: Trim leaves it, with no block live");
}

}  // namespace
}  // namespace protocol

int main(int argc, char** argv) {
  for (const protocol::Scenario& scenario : protocol::kScenarios) {
    if (argc == 1) std::puts(scenario.name.data());
    if (argc != 4 || scenario.name != argv[1]) continue;
    protocol::g_scenario = &scenario;
    checker::Explore({protocol::Prepare, protocol::Play, protocol::CheckAtRest},
                     std::strtoull(argv[2], nullptr, 10), std::strtoull(argv[3], nullptr, 10));
    return 0;
  }
  return argc == 1 ? 0 : 2;
}
