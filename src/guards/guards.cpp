// Choosing, placing and ending guarded blocks. No system call is made under the guards' lock.
#include "strata/debug/guards.hpp"

#include <algorithm>
#include <cstring>

#include "../base/hash.hpp"
#include "../core/events.hpp"
#include "../core/threads.hpp"
#include "../faults/faults.hpp"
#include "../pages/bookkeeping.hpp"
#include "../pages/page_lock.hpp"
#include "../pages/page_store.hpp"
#include "../pages/protection.hpp"
#include "../pages/runs.hpp"
#include "../pages/sparse.hpp"
#include "../platform/sanitizers.hpp"
#include "../stacks/interned.hpp"
#include "guard.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

constexpr unsigned char kSlackByte = 0xFD;

constinit Account g_guard_pages;  // In no budget.
constinit Relaxed<std::size_t> g_one_in;
constinit Relaxed<std::size_t> g_most_guards;

constinit Mutex g_guards_lock{LockRank::kDebugTable};
constinit std::size_t g_guard_count = 0;  // Live, ended, and in between.
constinit std::size_t g_ended_guard_pages = 0;
constinit List<GuardedBlock> g_ended_guards;  // Oldest first.
constinit List<GuardedBlock> g_unused_guards;

// The unwinder may allocate, and its blocks must not come back here.
CallPlace PlaceOfCall(const Origin& origin) noexcept {
  CallPlace place;
  if (origin.site.file[0] != '\0') {
    place.site = {InternText(origin.site.file), origin.site.line};
  } else if (ThreadState* thread = StartThread()) {
    const std::size_t left = thread->blocks_to_guard.Get();
    thread->blocks_to_guard.Set(SIZE_MAX);
    const CodeFrame* room[kMostFrames];
    CallStack stack = CaptureStack(origin.caller, CallPlace::kFrames, room);
    while (!stack.empty() && stack[0]->module != nullptr && stack[0]->module->module.IsStrata())
      stack = stack.subspan(1);
    std::copy_n(stack.begin(), Min(stack.size(), CallPlace::kFrames), place.frames);
    thread->blocks_to_guard.Set(left);
  }
  return place;
}

// The start of its inaccessible page.
std::uintptr_t FenceOf(const Guard& guard) noexcept {
  return AlignUp(guard.address + guard.size, protection::OsPage());
}

void Recycle(Guard& guard) noexcept {
  if (guard.run != nullptr) {
    const PageLock lock;
    CloseRun(g_guard_pages, guard.run);
    protection::Release(std::exchange(guard.run, nullptr), guard.pages);
  }
  const Hold hold(g_guards_lock);
  g_unused_guards.PushBack(&guard);
  --g_guard_count;
}

// The oldest ended block goes if `wanted` says so under the lock.
bool RecycleOldestIf(FunctionRef<bool()> wanted) noexcept {
  Guard* oldest = nullptr;
  {
    const Hold hold(g_guards_lock);
    if (g_ended_guards.Front() == nullptr || !wanted()) return false;
    oldest = static_cast<Guard*>(g_ended_guards.PopFront());
    g_ended_guard_pages -= oldest->pages;
  }
  Recycle(*oldest);
  return true;
}

bool HasMappings() noexcept {
  const PageLock lock;
  return protection::HasRoom();
}

// Null while all places are taken by live blocks.
Guard* TakeRecord() noexcept {
  while (RecycleOldestIf([] { return g_guard_count >= g_most_guards.Get() || !HasMappings(); })) {
  }
  const Hold hold(g_guards_lock);
  if (g_guard_count >= g_most_guards.Get() || !HasMappings()) return nullptr;
  auto* guard = static_cast<Guard*>(g_unused_guards.PopFront());
  if (guard == nullptr) guard = NewBookkeeping<Guard>();
  g_guard_count += guard != nullptr ? 1 : 0;
  return guard;
}

// Sets the guard's run and address. False if the OS refuses either.
bool TakeFencedRun(Guard& guard, std::size_t align) noexcept {
  const std::size_t unit = Max(protection::OsPage(), align);
  const std::size_t body = AlignUp(guard.size, align);
  const std::size_t fence = AlignUp(Max(body, 1), unit);
  guard.pages = PagesFor(AlignUp(fence + protection::OsPage(), protection::OsPage()));
  bool dirty = false;
  {
    const PageLock lock;
    guard.run = store::Take({.pages = guard.pages,
                             .align = Max(unit, kPageSize),
                             .thorough = false,
                             .use = huge::Use::kSmall,
                             .zeroed = true})
                    .first;
    if (guard.run == nullptr) return false;
    guard.address = MemoryOf(guard.run) + fence - body;
    guard.run->carved.Set(0);
    const bool fenced = protection::Protect(guard.run, guard.pages, FenceOf(guard) - MemoryOf(guard.run));
    OpenRun(g_guard_pages, guard.run, guard.pages, PageKind::kEnded, nullptr);
    if (!fenced) return false;
    for (Page& page : std::span(guard.run, guard.pages)) {
      page.head = Address(&guard);
      page.kind.Set(PageKind::kGuarded);
    }
    const Region& region = RegionOf(guard.run);
    dirty =
        backing::CountDirty(region, region.IndexOf(guard.run), region.IndexOf(guard.run) + guard.pages) != 0;
  }
  const std::uintptr_t end = guard.address + guard.size;
  OpenMemory(MemoryOf(guard.run), PageBytes(guard.pages));
  if (dirty) ZeroSparsely(guard.address, guard.size);
  std::memset(Pointer(end), kSlackByte, FenceOf(guard) - end);
  return true;
}

void* PlaceGuard(AllocatorBase& allocator, void* shadow, std::size_t size, std::size_t align,
                 const Origin& origin) noexcept {
  Guard* guard = TakeRecord();
  if (guard == nullptr) return shadow;
  // All of a pool's block may be used, at the pool's alignment.
  const bool equal_blocks = !allocator.traits.general && !allocator.traits.bump;
  guard->size = equal_blocks ? allocator.max_size : size;
  guard->shadow = shadow;
  guard->allocator = InternText(allocator.name);
  guard->made = PlaceOfCall(origin);
  guard->freed = {};
  guard->fate.Set(Guard::Fate::kLive);
  if (!TakeFencedRun(*guard, equal_blocks ? allocator.max_align : align)) {
    Recycle(*guard);
    return shadow;
  }
  const Hold hold(g_guards_lock);
  guard->owner.Set(&allocator);
  allocator.guarded.PushBack(guard);
  allocator.has_guarded.Set(true);
  return Pointer(guard->address);
}

// From 1 to twice `one_in`, so that no period of the program's matches it.
std::size_t DrawBlocksToGuard(ThreadState& thread) noexcept {
  const std::uint64_t bits = Mix(Mix(thread.dice.Get(), Address(&thread)), platform::Milliseconds());
  thread.dice.Set(static_cast<std::uint32_t>(bits));
  return 1 + static_cast<std::size_t>(bits % (2 * std::uint64_t{Min(g_one_in.Get(), kMaxSize)} - 1));
}

void* DrawGuard(AllocatorBase& allocator, void* shadow, std::size_t size, std::size_t align,
                const Origin& origin) noexcept {
  ThreadState* thread = StartThread();
  if (thread == nullptr) return shadow;
  const std::size_t left =
      thread->blocks_to_guard.Get() != 0 ? thread->blocks_to_guard.Get() : DrawBlocksToGuard(*thread);
  thread->blocks_to_guard.Set(left - 1);
  const bool stays_put = !allocator.HasBuffer() && !allocator.traits.handles && !allocator.traits.fixed_size;
  return left == 1 && stays_put && thread->unreported == 0
             ? PlaceGuard(allocator, shadow, size, align, origin)
             : shadow;
}

// Under the lock.
void Disown(Guard& guard, Guard::Fate fate) noexcept {
  AllocatorBase& owner = *guard.owner.Get();
  owner.guarded.Remove(&guard);
  owner.has_guarded.Set(owner.guarded.Front() != nullptr);
  guard.fate.Set(fate);
  guard.owner.Set(nullptr);
}

void Bury(Guard& guard) noexcept {
  {
    const PageLock lock;
    if (protection::Protect(guard.run, guard.pages, 0)) protection::Discard(guard.run, guard.pages);
  }
  {
    const Hold hold(g_guards_lock);
    g_ended_guards.PushBack(&guard);
    g_ended_guard_pages += guard.pages;
  }
  while (RecycleOldestIf([] {
    return g_ended_guard_pages > PagesFor(tune::kMostEndedGuardBytes) &&
           g_ended_guards.Front() != g_ended_guards.Back();
  })) {
  }
}

// The first byte of the slack that has changed, or 0. It mends the slack, so that a write is reported once.
std::uintptr_t TakeOverrun(const Guard& guard) noexcept {
  auto* const slack = Pointer<unsigned char>(guard.address + guard.size);
  auto* const fence = Pointer<unsigned char>(FenceOf(guard));
  auto* const changed = std::find_if(slack, fence, [](unsigned char byte) { return byte != kSlackByte; });
  std::fill(changed, fence, kSlackByte);
  return changed != fence ? Address(changed) : 0;
}

// Under the lock. The first of the blocks that `test` picks for which `found` is true, or null.
const Guard* FindGuard(AllocatorBase& allocator, bool newest, ShadowTest test,
                       FunctionRef<bool(const Guard&)> found) noexcept {
  const GuardedBlock* const last = newest ? allocator.guarded.Front() : allocator.guarded.Back();
  const GuardedBlock* block = newest ? allocator.guarded.Back() : allocator.guarded.Front();
  for (; block != nullptr && test(block->shadow);
       block = newest ? block->links.previous : block->links.next) {
    if (const auto* guard = static_cast<const Guard*>(block); found(*guard)) return guard;
    if (block == last) break;
  }
  return nullptr;
}

void InspectGuardsOf(AllocatorBase& allocator, ShadowTest test, Site site) {
  for (;;) {
    const Guard* guard = nullptr;
    std::uintptr_t changed = 0;
    {
      const Hold hold(g_guards_lock);
      guard = FindGuard(allocator, true, test,
                        [&changed](const Guard& each) { return (changed = TakeOverrun(each)) != 0; });
    }
    if (guard == nullptr) return;
    ReportGuardOverrun(*guard, changed, site);
  }
}

bool FreeGuarded(GuardedBlock& block, Site site) {
  auto& guard = static_cast<Guard&>(block);
  const CallPlace place = PlaceOfCall(site);
  bool live = false;
  {
    const Hold hold(g_guards_lock);
    live = guard.owner.Get() != nullptr;
    if (live) guard.freed = place;
    if (live) Disown(guard, Guard::Fate::kFreed);
  }
  if (!live) {
    ReportGuardMisuse(guard, nullptr, Pointer(guard.address), site);
    return false;
  }
  const Undo bury([&guard] { Bury(guard); });
  if (const std::uintptr_t changed = TakeOverrun(guard); changed != 0)
    ReportGuardOverrun(guard, changed, site);
  return true;
}

void ReleaseGuardsOf(AllocatorBase& allocator, bool newest, ShadowTest test) noexcept {
  const Lifetime lifetime = allocator.account.lifetime;
  const Guard::Fate fate = lifetime == Lifetime::kFrame   ? Guard::Fate::kFrameEnded
                           : lifetime == Lifetime::kLevel ? Guard::Fate::kLevelEnded
                                                          : Guard::Fate::kReleased;
  for (;;) {
    Guard* guard = nullptr;
    {
      const Hold hold(g_guards_lock);
      guard = static_cast<Guard*>(newest ? allocator.guarded.Back() : allocator.guarded.Front());
      if (guard == nullptr || !test(guard->shadow)) return;
      Disown(*guard, fate);
    }
    Bury(*guard);
  }
}

AllocatorBase* SearchGuardsOf(AllocatorBase& allocator, bool newest, ShadowTest test,
                              RangeSearch search) noexcept {
  const Hold hold(g_guards_lock);
  AllocatorBase* found = nullptr;
  FindGuard(allocator, newest, test, [&](const Guard& each) {
    return (found = search(each.address, each.address + each.size)) != nullptr;
  });
  return found;
}

constexpr Guards kGuards{DrawGuard,       PlaceGuard,     FreeGuarded,      ReleaseGuardsOf,
                         InspectGuardsOf, SearchGuardsOf, ReportGuardMisuse};

constinit Listener g_guard_listener{.out_of_memory =
                                        []() noexcept {
                                          while (RecycleOldestIf([] { return true; })) {
                                          }
                                        },
                                    .describe = DescribeGuarded,
                                    .freeze = []() noexcept { g_guards_lock.Lock(); },
                                    .thaw = [](bool /*in_child*/) noexcept { g_guards_lock.Unlock(); }};

}  // namespace
}  // namespace detail

bool StartGuards(GuardOptions options) {
  using namespace detail;
  if (options.one_in == 0 || options.most_blocks == 0 || !StartProtecting()) return false;
  StartInterning();
  Attach(g_guard_listener);
  g_one_in.Set(options.one_in);
  g_most_guards.Set(options.most_blocks);
  g_guards.Set(&kGuards);
  g_detours |= kGuarding;
  RestartSamplers();
  return true;
}

void StopGuards() { detail::g_detours &= ~std::uint32_t{detail::kGuarding}; }

}  // namespace STRATA_DETAIL_NAMESPACE
