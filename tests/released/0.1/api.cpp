// A user's program for Strata 0.1, with every C++ name that needs no other library. Never edit it.
// usage: api [in-memory]    It writes files in the working folder.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <strata/adapters/callbacks.hpp>
#include <strata/adapters/stl.hpp>
#include <strata/allocators/bucket_allocator.hpp>
#include <strata/allocators/double_frame_allocator.hpp>
#include <strata/allocators/fixed_heap.hpp>
#include <strata/allocators/frame_allocator.hpp>
#include <strata/allocators/free_list_allocator.hpp>
#include <strata/allocators/handle.hpp>
#include <strata/allocators/handle_arena.hpp>
#include <strata/allocators/heap.hpp>
#include <strata/allocators/locked.hpp>
#include <strata/allocators/pool.hpp>
#include <strata/allocators/stack_allocator.hpp>
#include <strata/allocators/variable_heap.hpp>
#include <strata/core/allocator_api.hpp>
#include <strata/core/allocator_base.hpp>
#include <strata/core/error.hpp>
#include <strata/core/file_result.hpp>
#include <strata/core/leak_report.hpp>
#include <strata/core/options.hpp>
#include <strata/core/platform.hpp>
#include <strata/core/registry.hpp>
#include <strata/core/site.hpp>
#include <strata/debug/checks.hpp>
#include <strata/debug/leaks.hpp>
#include <strata/debug/report.hpp>
#include <strata/debug/trace.hpp>
#include <strata/pages/static_memory.hpp>
#include <strata/runtime/config.hpp>
#include <strata/runtime/frames.hpp>
#include <strata/runtime/implicit.hpp>
#include <strata/runtime/level.hpp>
#include <strata/runtime/object.hpp>
#include <strata/strata.hpp>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#if __has_include(<memory_resource>)
#include <strata/adapters/pmr.hpp>
#endif
#ifndef RELEASED_CANNOT_REPLACE_NEW
#include <strata/adapters/global_new.hpp>
#endif

namespace released_0_1 {

constexpr std::size_t kMebibyte = 1 << 20;
int failed_checks = 0;

void Must(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: this held in Strata 0.1\n", __FILE__, line);
  ++failed_checks;
}

bool AlignedTo(const void* p, std::size_t align) {
  return p != nullptr && reinterpret_cast<std::uintptr_t>(p) % align == 0;
}

struct Pair {
  int x = 0;
  int y = 0;
};

struct Nine {
  int a, b, c, d, e, f, g, h, i;
};

struct Tally {
  explicit Tally(int* counter) : ended(counter) {}
  virtual ~Tally() { ++*ended; }
  int* ended;
};

struct Padding {
  virtual ~Padding() = default;
};

struct SecondBase : Padding, Tally {
  using Tally::Tally;
};

struct Recruit : strata::Object {
  int health = 7;
};

struct WideRecruit : strata::Object {
  alignas(64) char letter = 0;
};

// Classes, concepts and constants

#if defined(STRATA_DEBUG) && STRATA_DEBUG
static_assert(strata::kDebug);
#else
static_assert(!strata::kDebug);
#endif
static_assert(strata::Allocator<strata::StackAllocator> && !strata::Allocator<strata::HandleArena>);
static_assert(strata::GeneralAllocator<strata::Level> && !strata::GeneralAllocator<strata::FixedHeap>);
static_assert(std::is_base_of_v<strata::Heap, strata::Level>);
static_assert(std::is_base_of_v<strata::VariableHeap, strata::Locked<strata::VariableHeap>>);
static_assert(sizeof(strata::UniquePtr<Pair>) == sizeof(void*));
static_assert(sizeof(strata::AllocatorRef) == sizeof(void*));
static_assert(sizeof(strata::Handle<Pair>) == 8 && std::is_trivially_copyable_v<strata::Handle<Pair>>);
static_assert(std::is_same_v<strata::Handle<int[]>::Element, int>);
static_assert(std::is_same_v<strata::Pinned<int[]>::Element, int>);
static_assert(std::is_same_v<strata::ErrorHandler, strata::ErrorAction (*)(const strata::Error&)>);

// A log keeps these as numbers.
template <auto... kValues>
constexpr bool CountFromZero() {
  int next = 0;
  return ((static_cast<int>(kValues) == next++) && ...);
}
using Kind = strata::ErrorKind;
static_assert(CountFromZero<Kind::kOutOfMemory, Kind::kInvalidArgument, Kind::kInvalidCall,
                            Kind::kInvalidPointer, Kind::kWrongAllocator, Kind::kDoubleFree,
                            Kind::kEndedLifetime, Kind::kOverrun, Kind::kUnderrun, Kind::kWriteAfterFree,
                            Kind::kConcurrentUse, Kind::kStaleHandle, Kind::kPinned>());
static_assert(CountFromZero<strata::ErrorAction::kAbort, strata::ErrorAction::kRetry,
                            strata::ErrorAction::kContinue>());
static_assert(CountFromZero<strata::Fit::kFirst, strata::Fit::kBest>());
static_assert(CountFromZero<strata::OnFailure::kReturnNull, strata::OnFailure::kCallHandler>());

// A script binding deduces a function's type from its address, so a new overload or parameter breaks it.
template <class Signature, class Function>
constexpr bool Binds(Function function) {
  return std::is_convertible_v<decltype(function), Signature*>;
}
static_assert(Binds<void*(std::size_t, std::size_t, strata::Site)>(&strata::Alloc));
static_assert(Binds<void*(std::size_t, std::size_t, strata::Site)>(&strata::TryAlloc));
static_assert(Binds<void*(void*, std::size_t, std::size_t, strata::Site)>(&strata::Realloc));
static_assert(Binds<void*(void*, std::size_t, std::size_t, strata::Site)>(&strata::TryRealloc));
static_assert(Binds<void(void*, strata::Site)>(&strata::Free));
static_assert(Binds<std::size_t(const void*, strata::Site)>(&strata::UsableSize));
static_assert(Binds<bool(const void*) noexcept>(&strata::Owns));
static_assert(Binds<strata::Level&() noexcept>(&strata::Resident));
static_assert(Binds<strata::Level&(std::string_view)>(
    static_cast<strata::Level& (*)(std::string_view)>(&strata::BeginLevel)));
static_assert(Binds<void(strata::Site)>(&strata::EndLevel));
static_assert(Binds<strata::Level&() noexcept>(&strata::CurrentLevel));
static_assert(Binds<strata::AllocatorRef() noexcept>(&strata::Current));
static_assert(Binds<strata::FrameAllocator&() noexcept>(&strata::Frame));
static_assert(Binds<strata::DoubleFrameAllocator&() noexcept>(&strata::DoubleFrame));
static_assert(Binds<strata::HandleArena&() noexcept>(&strata::Arena));
static_assert(Binds<void()>(&strata::EndFrame));
static_assert(Binds<void()>(&strata::Trim));
static_assert(Binds<void(const strata::Config&)>(&strata::Initialize));
static_assert(Binds<strata::LeakReport()>(&strata::Shutdown));
static_assert(Binds<strata::Stats() noexcept>(&strata::TotalStats));
static_assert(Binds<strata::ErrorHandler(strata::ErrorHandler) noexcept>(&strata::SetErrorHandler));
static_assert(Binds<strata::Checkpoint() noexcept>(&strata::TakeCheckpoint));
// From 0.2 on it has an overload, so its address needs a type.
[[maybe_unused]] constexpr void (*kMarkPermanent)(const void*, strata::Site) = &strata::MarkPermanent;
static_assert(Binds<void(int) noexcept>(&strata::SetLeakExitStatus));
static_assert(Binds<void(bool) noexcept>(&strata::SetCallStacks));
static_assert(Binds<void(std::size_t) noexcept>(&strata::SetQuarantineSize));
static_assert(Binds<void(std::string_view, int) noexcept>(&strata::SilencePointerWarnings));
static_assert(
    Binds<strata::FileResult(std::string_view, std::optional<strata::Checkpoint>)>(&strata::WriteReport));
static_assert(Binds<strata::FileResult(std::string_view)>(&strata::StartTrace));
static_assert(Binds<strata::FileResult()>(&strata::StopTrace));

// Config, LeakSite and LeakReport are not taken apart: they may gain members at the end.
void UseStructs() {
  std::byte bytes[8]{};
  const strata::Options options{"name", 1, 2, bytes};
  const auto& [name, cap, reserve, buffer] = options;
  Must(name == "name" && cap == 1 && reserve == 2 && buffer.size() == 8);
  Must(options.name == name && options.budget == 1 && options.reserve == 2 && options.buffer.data() == bytes);

  const strata::Stats stats{1, 2, 3, 4, 5, 6, 7};
  const auto [budget, committed, peak, used, blocks, peak_used, peak_blocks] = stats;
  Must(stats.budget == budget && stats.committed == committed && stats.peak == peak && stats.used == used);
  Must(stats.blocks == blocks && stats.peak_used == peak_used && stats.peak_blocks == peak_blocks);

  constexpr strata::Site kSite("file.cpp", 9);
  Must(std::string_view(kSite.file) == "file.cpp");
  Must(strata::Here().line == __LINE__ && strata::Site().line == 0);
  Must(strata::Here("file.cpp", 9).line == 9);

  const strata::Error error{Kind::kPinned, "allocator", kSite, "message"};
  const auto& [kind, allocator, site, message] = error;
  Must(error.kind == kind && error.allocator == allocator && error.message == message);
  Must(error.site.line + site.line == 18);

  const strata::FileResult result{"why"};
  const auto& [why] = result;
  Must(!result && result.error == why && static_cast<bool>(strata::FileResult{}));
  const auto [epoch] = strata::Checkpoint{3};
  Must(epoch == 3 && strata::Checkpoint{}.epoch == 0);
  const strata::NamedSize named{"audio", 4};
  const auto& [module, size] = named;
  Must(named.name == module && named.bytes == size);

  const strata::Config config{1, {named}, {named, named}, 2, bytes};
  Must(config.total_budget == 1 && config.budgets.size() == 1 && config.resident_needs.size() == 2);
  Must(config.compact_bytes_per_frame == 2 && config.memory.data() == bytes);
  Must(strata::Config{}.compact_bytes_per_frame == 256 << 10);

  const strata::LeakReport report{true, 2, 3, {{"file.cpp", 4, "Type", "heap", 2, 3, {"frame"}}}};
  const strata::LeakSite& leak = report.sites[0];
  Must(report.tracked && report.blocks == 2 && report.bytes == 3 && leak.blocks == 2 && leak.bytes == 3);
  Must(leak.file == "file.cpp" && leak.line == 4 && leak.type == "Type" && leak.allocator == "heap");
  Must(leak.stack[0] == "frame" && report.ToString().find("file.cpp:4: ") != std::string::npos);
}

// Allocators

template <strata::Allocator A>
void UseAllocator(A& allocator, std::string_view name) {
  void* blocks[] = {allocator.Alloc(16), allocator.Alloc(0, 8, strata::Here()), allocator.TryAlloc(16),
                    allocator.TryAlloc(16, 8, strata::Here())};
  Must(AlignedTo(blocks[0], 16) && blocks[1] != blocks[0] && std::as_const(allocator).Owns(blocks[3]));
  Must(allocator.TryAlloc(SIZE_MAX) == nullptr && allocator.TryAlloc(8, 3) == nullptr);
  Must(std::as_const(allocator).GetStats().used >= 48 && !allocator.Owns(&name));
  for (void* block : blocks) allocator.Free(block);
  allocator.Free(nullptr, strata::Here());

  Pair* pair = allocator.template New<Pair>(1, 2);
  const std::span<int> array = allocator.template NewArray<int>(4);
  Must(pair->y == 2 && array.size() == 4 && array[3] == 0);
  allocator.Delete(pair);
  allocator.DeleteArray(array);
  Must(std::as_const(allocator).Name() == name && std::as_const(allocator).Validate());
  allocator.Reset();
  allocator.Trim();
  Must(allocator.GetStats().used == 0);
}

template <strata::GeneralAllocator A>
void UseGeneral(A& allocator, std::string_view name) {
  void* p = std::memcpy(allocator.Realloc(nullptr, 8), "kept", 5);
  p = allocator.Realloc(p, 5000, 64, strata::Here());
  Must(AlignedTo(p, 64) && std::as_const(allocator).UsableSize(p) >= 5000);
  Must(allocator.TryRealloc(p, SIZE_MAX) == nullptr);
  p = allocator.TryRealloc(p, 16, 16, strata::Here());
  Must(std::memcmp(p, "kept", 5) == 0 && allocator.GetStats().blocks == 1);
  allocator.Free(p);
  UseAllocator(allocator, name);
}

template <class A>
void UseScoped(A& allocator, std::string_view name) {
  int ended = 0;
  Must(allocator.template NewScoped<Tally>(&ended)->ended == &ended);
  UseAllocator(allocator, name);
  Must(ended == 1);
}

template <class A, class... Args>
void UseBuffer(Args... args) {
  static std::byte buffer[A::BufferSize(32, 10)];
  static_assert(A::BufferSize(32, 10, 64) >= 320);
  A allocator({.buffer = buffer}, args...);
  for (int i = 0; i < 10; ++i) Must(static_cast<bool>(allocator.TryAlloc(32)));
  Must(allocator.GetStats().budget == sizeof buffer);
  allocator.Reset();
}

void UseAllocators() {
  strata::Heap heap({.name = "heap", .budget = kMebibyte, .reserve = 64 << 10});
  Must(heap.GetStats().budget == kMebibyte && heap.GetStats().committed >= 64 << 10);
  Must(heap.TryAlloc(2 * kMebibyte) == nullptr);
  UseGeneral(heap, "heap");
  strata::AllocatorRef reference = heap;
  Must(reference == heap && reference != strata::Resident());
  UseGeneral(reference, "heap");

  strata::VariableHeap variable;
  strata::FreeListAllocator first;
  strata::FreeListAllocator best({"best"}, strata::Fit::kBest);
  strata::BucketAllocator bucket;
  UseGeneral(variable, "VariableHeap");
  UseGeneral(first, "FreeListAllocator");
  UseGeneral(best, "best");
  UseGeneral(bucket, "BucketAllocator");

  strata::FixedHeap fixed({"fixed"}, 32, 8);
  UseAllocator(fixed, "fixed");
  strata::Locked<strata::FixedHeap> locked({"locked"}, 64, 1, 64);
  void* only = locked.Alloc(64, 64);
  Must(AlignedTo(only, 64) && locked.TryAlloc(1) == nullptr);
  std::thread([only] { strata::Free(only); }).join();
  Must(locked.GetStats().blocks == 0);

  using Block = std::array<int, 8>;
  strata::Pool<Block> pool;
  pool.Delete(pool.New(Block{1}));
  UseAllocator(pool, "Pool");

  strata::StackAllocator stack;
  int ended = 0;
  const strata::StackAllocator::Marker marker = std::as_const(stack).Mark();
  static_cast<void>(stack.NewScoped<Tally>(&ended));
  stack.Rewind(marker);
  Must(ended == 1 && stack.GetStats().used == 0);
  UseScoped(stack, "StackAllocator");

  strata::FrameAllocator frame;
  UseScoped(frame, "FrameAllocator");
  strata::DoubleFrameAllocator two;
  static_cast<void>(two.NewScoped<Tally>(&ended));
  two.Swap();
  Must(ended == 1);
  two.Swap();
  Must(ended == 2);
  UseScoped(two, "DoubleFrameAllocator");

  UseBuffer<strata::VariableHeap>();
  UseBuffer<strata::FreeListAllocator>();
  UseBuffer<strata::BucketAllocator>();
  UseBuffer<strata::FixedHeap>(32U, 10U);
  UseBuffer<strata::Pool<Block>>();
  UseBuffer<strata::StackAllocator>();
  UseBuffer<strata::FrameAllocator>();
  UseBuffer<strata::DoubleFrameAllocator>();
  UseBuffer<strata::HandleArena>();

  std::string names;
  strata::ForEachAllocator([&](strata::AllocatorRef each) { names.append(each.Name()).append(" "); });
  Must(names.find("heap VariableHeap FreeListAllocator best ") != std::string::npos);
}

void UseHandles() {
  strata::HandleArena arena({"handles"});
  const strata::Handle<std::byte[]> raw = arena.Alloc(4096);
  const strata::Handle<std::byte[]> tried = arena.TryAlloc(8, 64, strata::Here());
  const strata::Handle<Pair> pair = arena.New<Pair>(1, 2);
  const strata::Handle<int[]> array = arena.NewArray<int>(3);
  Must(raw.Span().size() == 4096 && AlignedTo(tried.Get(), 64) && !arena.TryAlloc(SIZE_MAX));
  Must(arena.Owns(pair) && arena.Owns(pair.Get()) && pair != strata::Handle<Pair>());
  arena.Free(raw);
  arena.Free(tried);
  Must(arena.Compact(kMebibyte) > 0 && arena.Compact() == 0 && pair->y == 2 && !raw);
  {
    strata::Pinned<Pair> pinned;
    Must(!pinned);
    pinned = pair.Pin();
    Must(pinned.Get() == pair.Get() && pinned->x == 1 && (*pinned).y == 2);
    const strata::Pinned<int[]> elements = array.Pin();
    elements[2] = 5;
    Must(elements.Span()[2] == 5);
  }
  arena.Delete(pair);
  arena.DeleteArray(array);
  Must(pair.Get() == nullptr && arena.Name() == "handles" && arena.Validate());
  arena.Trim();

  const strata::Handle<Pair> lasting = strata::NewHandle<Pair>(3, 4);
  Must(strata::Arena().Owns(lasting) && lasting->x == 3);
  strata::Delete(lasting);
  Must(!lasting);
}

// The implicit calls, levels and frames

void UseImplicitCalls() {
  void* p = std::memcpy(strata::Alloc(8), "kept", 5);
  p = strata::Realloc(p, 3000);
  Must(strata::TryRealloc(p, SIZE_MAX) == nullptr && strata::UsableSize(p) >= 3000);
  Must(strata::Owns(p) && !strata::Owns(&p) && std::memcmp(p, "kept", 5) == 0);
  strata::Free(p);
  p = strata::TryAlloc(0, 256, strata::Here());
  Must(AlignedTo(p, 256) && strata::TryAlloc(8, 3) == nullptr && strata::UsableSize(nullptr) == 0);
  strata::Free(p, strata::Here());
  strata::Free(nullptr);

  int ended = 0;
  Tally* base = strata::New<SecondBase>(&ended);
  strata::Delete(base);
  strata::UniquePtr<Tally> owner = strata::MakeUnique<SecondBase>(&ended);
  owner.reset();
  Must(ended == 2);
  Nine* nine = strata::New<Nine>(1, 2, 3, 4, 5, 6, 7, 8, 9);
  const std::span<Pair> pairs = strata::NewArray<Pair>(3, strata::Here());
  Must(nine->i == 9 && pairs.size() == 3 && pairs[2].y == 0);
  strata::Delete(nine, strata::Here());
  strata::DeleteArray(pairs);

  strata::Heap heap;
  Recruit* recruits[] = {new Recruit, new (std::nothrow) Recruit, new (strata::Here()) Recruit,
                         new (heap) Recruit};
  Must(heap.Owns(recruits[3]));
  for (Recruit* recruit : recruits) {
    Must(strata::Owns(recruit) && recruit->health == 7);
    delete recruit;
  }
  auto* wide = new (heap) WideRecruit[2];
  Must(AlignedTo(wide, 64) && heap.Owns(wide));
  delete[] wide;
  alignas(Recruit) std::byte place[sizeof(Recruit)];
  Must((new (place) Recruit)->health == 7);
}

void UseLevels() {
  Must(&strata::CurrentLevel() == &strata::Resident() && strata::Resident().Name() == "resident");
  int ended = 0;
  strata::Level& forest = strata::BeginLevel("forest");
  static_cast<void>(forest.Stack().NewScoped<Tally>(&ended));
  Must(forest.Owns(strata::Alloc(8)) && &strata::CurrentLevel() == &forest && strata::Current() == forest);
  strata::Level cave({.name = "cave", .budget = kMebibyte});
  std::thread([&cave] {
    Must(strata::Current() == strata::Resident());
    const strata::Scope scope(cave);
    Must(cave.Owns(strata::Alloc(8)));
  }).join();
  Must(std::as_const(cave).Stack().Validate());
  {
    const strata::Scope scope(strata::Frame(), strata::Here());
    Must(strata::Frame().Owns(strata::Alloc(8)) && &strata::CurrentLevel() == &forest);
  }
  strata::EndLevel();
  Must(ended == 1 && strata::Current() == strata::Resident());

  static_cast<void>(strata::Frame().NewScoped<Tally>(&ended));
  static_cast<void>(strata::DoubleFrame().NewScoped<Tally>(&ended));
  strata::EndFrame();
  Must(ended == 2);
  strata::EndFrame();
  Must(ended == 3);
  strata::Trim();
  Must(strata::Frame().Name() == "frame" && strata::DoubleFrame().Name() == "double_frame");
  Must(strata::Arena().Name() == "arena" && strata::TotalStats().committed >= cave.GetStats().committed);
}

// Errors, leaks and files

std::optional<Kind> last_kind;
void* spare_block = nullptr;

strata::ErrorAction RememberError(const strata::Error& error) {
  last_kind = error.kind;
  if (error.kind != Kind::kOutOfMemory) return strata::ErrorAction::kContinue;
  if (spare_block == nullptr) throw std::bad_alloc();
  strata::Free(std::exchange(spare_block, nullptr));
  return strata::ErrorAction::kRetry;
}

bool Saw(Kind kind) { return std::exchange(last_kind, std::nullopt) == kind; }

void UseErrors() {
  const strata::ErrorHandler previous = strata::SetErrorHandler(RememberError);
  strata::FixedHeap one({"one"}, 16, 1);
  spare_block = one.Alloc(16);
  void* block = one.Alloc(16);
  Must(Saw(Kind::kOutOfMemory) && spare_block == nullptr);
  try {
    Must(one.Alloc(16) == nullptr);
  } catch (const std::bad_alloc&) {
    Must(Saw(Kind::kOutOfMemory));
  }
  one.Free(block);
  if (strata::kDebug) {
    one.Free(block);
    Must(Saw(Kind::kDoubleFree));
  }
  strata::EndLevel();
  Must(Saw(Kind::kInvalidCall));
  strata::Free(&block);
  Must(Saw(Kind::kInvalidPointer));
  strata::StackAllocator stack, other;
  stack.Rewind(other.Mark());
  Must(Saw(Kind::kInvalidArgument));

  const strata::Handle<Pair> handle = strata::NewHandle<Pair>();
  {
    const strata::Pinned<Pair> pinned = handle.Pin();
    strata::Delete(handle);
    Must(Saw(Kind::kPinned));
  }
  strata::Delete(handle);
  strata::Delete(handle);
  Must(Saw(Kind::kStaleHandle));
  Must(previous != nullptr && strata::SetErrorHandler(nullptr) == &RememberError);
}

void UseLeaks() {
  strata::SetQuarantineSize(kMebibyte);
  strata::SilencePointerWarnings("elsewhere.cpp");
  strata::SilencePointerWarnings("elsewhere.cpp", 12);
  strata::SetCallStacks(false);
  strata::Level level({"leaky"});
  const strata::Checkpoint start = strata::TakeCheckpoint();
  const auto [pair, line] = std::pair(level.New<Pair>(), __LINE__);
  strata::MarkPermanent(level.Alloc(100));
  strata::MarkPermanent(nullptr);
  const strata::Checkpoint middle = strata::TakeCheckpoint();
  void* later = level.Alloc(1000);

  const strata::LeakReport report = strata::LeaksBetween(start, middle, level);
  Must(report.tracked == strata::kDebug && report.sites.size() == (strata::kDebug ? 1 : 0));
  for (const strata::LeakSite& site : report.sites) {
    Must(site.file.ends_with("api.cpp") && site.line == line && site.type == "released_0_1::Pair");
    Must(site.allocator == "leaky" && site.blocks == 1 && site.bytes == sizeof(Pair) && site.stack.empty());
  }
  Must(strata::LeaksBetween(start, middle).blocks == (strata::kDebug ? 1 : 0));
  Must(strata::LeaksSince(middle, level).bytes == (strata::kDebug ? 1000 : 0));
  level.Delete(pair);
  level.Free(later);
  Must(strata::LeaksSince(strata::TakeCheckpoint()).blocks == 0);
}

// A test of a memory limit looks at the first site alone, whether or not the program still points to it.
void UseLeakOrder() {
  strata::Level level;
  const strata::Checkpoint start = strata::TakeCheckpoint();
  void* kept = level.Alloc(10000);
  for (int i = 0; i < 20; ++i) static_cast<void>(level.Alloc(10));
  const strata::LeakReport report = strata::LeaksSince(start, level);
  if (strata::kDebug) Must(report.sites.size() == 2 && report.sites[0].bytes == 10000);
  level.Free(kept);
}

void UseFiles() {
  Must(static_cast<bool>(strata::WriteReport("report.html")));
  Must(static_cast<bool>(strata::WriteReport("report.json", strata::TakeCheckpoint())));
  Must(strata::WriteReport("absent/report.json").error.find("absent/report.json") != std::string::npos);
  Must(static_cast<bool>(strata::StartTrace("run.trace")) == strata::kDebug);
  Must(static_cast<bool>(strata::StopTrace()) == strata::kDebug);
  Must(!strata::StopTrace());

  Must(strata::WriteBudgets("usual.ini") && strata::WriteBudgets("budgets.ini", 50));
  strata::Config config;
  Must(!config.LoadBudgets("absent.ini") && config.LoadBudgets("budgets.ini") && config.total_budget > 0);
  bool has_cave = false;
  for (const auto& [name, bytes] : config.budgets) has_cave = has_cave || (name == "cave" && bytes > 0);
  Must(has_cave);
}

void UseConfig() {
  strata::Initialize({.total_budget = 32 * kMebibyte,
                      .budgets = {{"AUDIO", kMebibyte}},
                      .resident_needs = {{"renderer", 2 * kMebibyte}},
                      .compact_bytes_per_frame = 4096});
  const strata::Heap audio({.name = "audio", .budget = 4 * kMebibyte});
  Must(audio.GetStats().budget == kMebibyte && strata::TotalStats().budget == 32 * kMebibyte);
  Must(strata::Resident().GetStats().committed >= 2 * kMebibyte);
  strata::BeginLevel("left open");
  Must(strata::Shutdown().tracked == strata::kDebug);
  Must(strata::Current() == strata::Resident() && strata::TotalStats().budget == 0);
}

// Adapters

void UseContainers() {
  strata::Heap heap({.budget = kMebibyte});
  using Erased = strata::StlAllocator<int>;
  using Traits = std::allocator_traits<Erased>;
  static_assert(std::is_same_v<Erased::value_type, int> && Erased::propagate_on_container_swap::value);
  static_assert(!Traits::is_always_equal::value);
  static_assert(!Traits::propagate_on_container_copy_assignment::value);
  static_assert(!Traits::propagate_on_container_move_assignment::value);
  const std::vector<int, Erased> numbers(3, 1, heap);
  Must(heap.Owns(numbers.data()) && numbers.get_allocator() != Erased());
  Must(strata::StlAllocator<char>(numbers.get_allocator()) == Erased(heap));
  strata::StlAllocator<int, strata::Heap> typed(heap);
  typed.deallocate(typed.allocate(2), 2);
  try {
    Must(typed.allocate(kMebibyte) == nullptr);
  } catch (const std::bad_alloc&) {
    Must(heap.GetStats().blocks == 1);
  }

#if __has_include(<memory_resource>)
  strata::MemoryResource resource(heap), resident;
  std::pmr::memory_resource& base = resource;
  void* p = base.allocate(8, 64);
  Must(heap.Owns(p) && AlignedTo(p, 64) && !base.is_equal(resident));
  base.deallocate(p, 8, 64);
#endif
#ifndef RELEASED_CANNOT_REPLACE_NEW
  const strata::Scope scope(heap);
  Must(strata::Resident().Owns(std::make_unique<int>().get()));
#endif
}

enum class HostScope { kCommand };

void UseCallbacks() {
  strata::Heap heap;
  void* user = strata::UserPointer(heap);
  const auto owned = [&heap](void* p) {
    Must(heap.Owns(p));
    return p;
  };
  {
    using First = strata::UserFirstCallbacks<>;
    void* (*alloc)(void*, int) = First::Alloc;
    void* (*calloc)(void*, unsigned, unsigned) = First::Calloc;
    void* (*realloc)(void*, void*, std::size_t) = First::Realloc;
    void* (*aligned)(void*, std::size_t, std::size_t, HostScope) = First::AlignedAlloc;
    void* (*realigned)(void*, void*, std::size_t, std::size_t, HostScope) = First::AlignedRealloc;
    void* (*alloc_at)(void*, std::size_t, const char*, int) = First::AllocAt;
    void* (*realloc_at)(void*, void*, std::size_t, const char*, int) = First::ReallocAt;
    void (*free_at)(void*, void*, const char*, int) = First::FreeAt;
    const auto free = &First::Free;
    const auto lua = &First::Lua;
    free(user, owned(realloc(user, alloc(user, 8), 80)));
    free(user, owned(calloc(user, 2, 8)));
    Must(realigned(user, owned(aligned(user, 8, 64, {})), 0, 64, {}) == nullptr);
    free_at(user, owned(realloc_at(user, alloc_at(user, 8, "a.c", 1), 80, nullptr, 2)), "a.c", 3);
    Must(lua(user, owned(lua(user, nullptr, 0, 8)), 8, 0) == nullptr && alloc(user, -1) == nullptr);
  }
  {
    using Last = strata::UserLastCallbacks<strata::OnFailure::kCallHandler>;
    void* (*alloc)(std::size_t, void*) = Last::Alloc;
    void* (*realloc)(void*, std::size_t, void*) = Last::Realloc;
    const auto free = &Last::Free;
    free(owned(realloc(alloc(8, user), 80, user)), user);
    void* p = alloc(8, nullptr);
    Must(strata::Resident().Owns(p));
    free(p, nullptr);
  }
  {
    using Bound = strata::BoundCallbacks<struct Library, strata::OnFailure::kReturnNull>;
    Bound::Bind(heap);
    void* (*alloc)(int) = Bound::Alloc;
    void* (*calloc)(std::size_t, std::size_t) = Bound::Calloc;
    void* (*realloc)(void*, int) = Bound::Realloc;
    void* (*aligned)(std::size_t, int) = Bound::AlignedAlloc;
    void* (*realigned)(void*, std::size_t, std::size_t) = Bound::AlignedRealloc;
    void* (*alloc_at)(std::size_t, const char*, unsigned) = Bound::AllocAt;
    void* (*realloc_at)(void*, std::size_t, const char*, int) = Bound::ReallocAt;
    void (*free_at)(void*, const char*, int) = Bound::FreeAt;
    int (*usable)(void*) = Bound::UsableSize;
    const auto free = &Bound::Free;
    void* p = owned(realloc(alloc(8), 80));
    Must(usable(p) >= 80 && Bound::UsableSize(nullptr) == 0);
    free(p);
    free(owned(calloc(2, 8)));
    free(owned(realigned(aligned(8, 64), 80, 64)));
    free_at(owned(realloc_at(alloc_at(8, "a.c", 1), 80, "a.c", 2)), "a.c", 3);
  }
  Must(heap.GetStats().blocks == 0);
}

void LiveInOneBlock() {
  static std::byte memory[64 * kMebibyte];
  strata::Initialize({.memory = memory});
  void* p = strata::Alloc(8);
  Must(reinterpret_cast<std::uintptr_t>(p) - reinterpret_cast<std::uintptr_t>(memory) < sizeof memory);
  strata::Free(p);
}

}  // namespace released_0_1

int main(int argc, char** /*argv*/) {
  using namespace released_0_1;
  if (argc > 1) LiveInOneBlock();
  strata::SetLeakExitStatus(3);
  UseStructs();
  UseAllocators();
  UseHandles();
  UseImplicitCalls();
  UseLevels();
  UseErrors();
  UseLeaks();
  UseLeakOrder();
  UseFiles();
  UseContainers();
  UseCallbacks();
  UseConfig();
  return failed_checks != 0;
}
