// A user's program for Strata 0.2, with every new C++ name that needs no other library. Never edit it.
// It writes files in the working folder.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <strata/adapters/callbacks.hpp>
#include <strata/allocators/for_each_block.hpp>
#include <strata/allocators/snapshot_heap.hpp>
#include <strata/core/message.hpp>
#include <strata/debug/profile.hpp>
#include <strata/pages/huge_pages.hpp>
#include <strata/runtime/fiber.hpp>
#include <strata/strata.hpp>
#include <string_view>
#include <type_traits>
#include <utility>

namespace released_0_2 {

int failed_checks = 0;

void Must(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: this held in Strata 0.2\n", __FILE__, line);
  ++failed_checks;
}

// A script binding deduces a function's type from its address, so a new overload or parameter breaks it.
template <class Signature, class Function>
constexpr bool Binds(Function function) {
  return std::is_convertible_v<decltype(function), Signature*>;
}
using Snapshot = strata::HeapSnapshot;
static_assert(Binds<void*(std::size_t, std::size_t, strata::Site)>(&strata::AllocZeroed));
static_assert(Binds<void*(std::size_t, std::size_t, strata::Site)>(&strata::TryAllocZeroed));
static_assert(
    Binds<strata::LeakReport(const Snapshot&, const Snapshot&, strata::Site)>(&strata::Differences));
static_assert(Binds<void(strata::FiberState&)>(&strata::SwapFiberState));
static_assert(Binds<bool(strata::ProfileOptions) noexcept>(&strata::StartProfile));
static_assert(Binds<void() noexcept>(&strata::StopProfile));
static_assert(Binds<void(const strata::ProfileObserver&) noexcept>(&strata::SetProfileObserver));
static_assert(Binds<strata::MessageHandler(strata::MessageHandler) noexcept>(&strata::SetMessageHandler));
static_assert(std::is_same_v<strata::MessageHandler, void (*)(const char*)>);
static_assert(strata::GeneralAllocator<strata::SnapshotHeap>);
static_assert(static_cast<int>(strata::HugePages::kAuto) == 0 &&
              static_cast<int>(strata::HugePages::kNever) == 1 &&
              static_cast<int>(strata::HugePages::kAlways) == 2);

void UseNewMembers() {
  const strata::Config config{0, {}, {}, 4096, {}, strata::HugePages::kNever};
  Must(config.huge_pages == strata::HugePages::kNever &&
       strata::Config{}.huge_pages == strata::HugePages::kAuto);
  strata::Initialize(config);
  const strata::LeakSite site{"file.cpp", 1, "Type", "heap", 2, 3, {}, 4, {"caller"}};
  Must(site.lost_blocks == 4 && site.callers[0] == "caller");
}

void UseBlocks() {
  strata::Level level;
  strata::Pool<std::uint64_t> pool;
  strata::MarkPermanent(pool);
  const strata::Scope scope(level);
  level.Free(std::memset(level.Alloc(8), 1, 8));
  for (void* p : {strata::AllocZeroed(8), strata::TryAllocZeroed(8, 64, strata::Here()),
                  level.AllocZeroed(8, 64, strata::Here()), level.TryAllocZeroed(8), pool.AllocZeroed(8),
                  pool.TryAllocZeroed(8)}) {
    Must(*static_cast<const std::uint64_t*>(p) == 0);
    if (pool.Owns(p)) pool.Free(p);
  }
  Must(strata::TryAllocZeroed(SIZE_MAX) == nullptr);

  int visited = 0;
  strata::ForEachBlock(level, [&](void* block, std::size_t usable_size) {
    visited += usable_size >= 8;
    level.Free(block);
  });
  Must(visited == 4);

  using Bound = strata::BoundCallbacks<struct Library>;
  Bound::Bind(level);
  void (*first)(void*, void*, std::size_t) = strata::UserFirstCallbacks<>::SizedFree;
  void (*last)(void*, int, void*) = strata::UserLastCallbacks<>::SizedFree;
  void (*bound)(void*, std::size_t) = Bound::SizedFree;
  first(strata::UserPointer(level), level.Alloc(8), 8);
  last(level.Alloc(8), 8, strata::UserPointer(level));
  bound(level.Alloc(8), 8);
  Must(level.GetStats().blocks == 0);
}

void UseSnapshots() {
  static_assert(strata::SnapshotHeap::BufferSize(32, 10) >= 320 &&
                strata::SnapshotHeap::BufferSize(32, 10, 64) >= 640);
  strata::SnapshotHeap heap({.name = "world", .budget = 1 << 20});
  int tick = 1;
  heap.Track(std::as_writable_bytes(std::span(&tick, 1)));
  int* health = heap.New<int>(100);
  Snapshot before, after;
  Must(before.Bytes() == 0);
  heap.Save(before);
  *health = 50;
  tick = 2;
  Must(heap.TrySave(after, strata::Here()) && after.Bytes() > 0);
  Must(strata::Differences(before, after).blocks == (strata::kDebug ? 2 : 0));
  after = Snapshot(std::move(before));
  heap.Restore(after);
  Must(*health == 100 && tick == 1);
  heap.Delete(health);
}

void UseFibers() {
  strata::FiberState fiber;
  const strata::Level& level = strata::BeginLevel("job");
  strata::SwapFiberState(fiber);
  Must(strata::Current() == strata::Resident());
  strata::FiberState moved(std::move(fiber));
  fiber = std::move(moved);
  strata::SwapFiberState(fiber);
  Must(&strata::CurrentLevel() == &level);
  strata::EndLevel();
}

void UseProfile() {
  const strata::ProfileOptions options{1};
  Must(options.sample_bytes == 1 && !strata::StartProfile({.sample_bytes = 0}));
  int calls[3] = {};
  const strata::ProfileObserver observer{
      calls, [](void* user, const char*, const void*, std::size_t) { ++static_cast<int*>(user)[0]; },
      [](void* user, const char*, const void*) { ++static_cast<int*>(user)[1]; },
      [](void* user, const char*, std::size_t) { ++static_cast<int*>(user)[2]; }};
  strata::SetProfileObserver({.user = observer.user,
                              .allocated = observer.allocated,
                              .freed = observer.freed,
                              .measured = observer.measured});
  Must(strata::StartProfile(options) && !strata::StartProfile());
  {
    const strata::ProfileTag tag("physics");
    for (int i = 0; i < 10; ++i) strata::Free(strata::Alloc(100000));
  }
  strata::EndFrame();
  strata::StopProfile();
  strata::SetProfileObserver({});
  Must(calls[0] > 0 && calls[1] == calls[0] && calls[2] > 0);
  Must(strata::WriteReport("profile.pb") && strata::WriteReport("profile.pb.gz"));
}

bool heard_of_budget = false;

void UseMessages() {
  Must(strata::SetMessageHandler(
           [](const char* text) { heard_of_budget |= std::strstr(text, "forrest") != nullptr; }) != nullptr);
  strata::Initialize({.budgets = {{"forrest", 1 << 20}}});
  Must(strata::Shutdown().blocks == 0 && heard_of_budget);
  strata::SetMessageHandler(nullptr);
}

}  // namespace released_0_2

int main() {
  using namespace released_0_2;
  UseNewMembers();
  UseBlocks();
  UseSnapshots();
  UseFibers();
  UseProfile();
  UseMessages();
  return failed_checks != 0;
}
