// What every allocator is, whatever its engine: a name, an account, and the checked way into the engine.
#pragma once

#include <optional>

#include "strata/core/detour.hpp"
#include "strata/core/engine.hpp"
#include "strata/core/error.hpp"
#include "strata/core/options.hpp"
#include "strata/core/range_tree.hpp"
#include "strata/core/red_zones.hpp"

#include "strata/pages/account.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

/// Gives an allocator that lies from one address up to another, or null.
using RangeSearch = FunctionRef<AllocatorBase*(std::uintptr_t, std::uintptr_t)>;

/// A block that lies against an inaccessible page: see `src/core/guarded.hpp`. Records are never freed, so a
/// stale pointer leads to one too. It does not change while its block lives.
struct GuardedBlock {
  Relaxed<AllocatorBase*> owner;  ///< Null once it has ended. It comes first: see `PageKind::kGuarded`.
  void* shadow = nullptr;
  std::uintptr_t address = 0;
  std::size_t size = 0;
  Links<GuardedBlock> links;  ///< In its owner's `guarded`, or among the ended. Under the guards' lock.
};

/// Why all of an allocator's blocks go at once. What a `Restore` ends is no leak.
enum class Ending { kReset, kLevel, kDestroyed, kRestored };

// `TrackedAllocator` overrides the members that are marked so. The fast variant has no such class.
#if STRATA_DETAIL_DEBUG
#define STRATA_DETAIL_TRACKED virtual
#else
#define STRATA_DETAIL_TRACKED
#endif

/// The library's own view of an allocator. The public classes hold one and show only their API.
class AllocatorBase : Immovable {
 public:
  AllocatorBase(const Options& options, const Traits& engine_traits, AllocatorBase* its_level) noexcept;

  /// Commits the reserve and joins the list of allocators. The last step of construction.
  void Open(Engine& its_engine, std::size_t reserve);
  /// Ends every block and leaves the list. Later calls do nothing.
  void Close(Ending ending) noexcept;

  // The long way, for whatever an engine's inline path does not serve.
  Result<void> AllocOrRefuse(std::size_t size, std::size_t align, Origin origin);
  Result<void> AllocZeroedOrRefuse(std::size_t size, std::size_t align, Origin origin);
  Result<void> ReallocOrRefuse(void* p, std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* TryAlloc(std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* Alloc(std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* TryAllocZeroed(std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* AllocZeroed(std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* TryRealloc(void* p, std::size_t size, std::size_t align, Origin origin);
  [[nodiscard]] void* Realloc(void* p, std::size_t size, std::size_t align, Origin origin);
  void Free(void* p, Site site);
  [[nodiscard]] std::size_t UsableSize(const void* p, Site site);
  /// As `UsableSize`, but 0 in place of any error.
  [[nodiscard]] STRATA_DETAIL_TRACKED std::size_t SizeIfLive(const void* p);
  /// As the engine's two of these names, for the user's blocks. The caller has the `AllocatorLock`.
  STRATA_DETAIL_TRACKED void VisitBlocks(BlockVisitor visit) noexcept;
  [[nodiscard]] STRATA_DETAIL_TRACKED void* BlockAround(void* p) noexcept;
  /// Before a destructor runs on `p`, which may point to a base. False after an error.
  [[nodiscard]] STRATA_DETAIL_TRACKED bool MayDelete(const void* p, bool maybe_base, Site site);
  /// A second thread has come into a one-thread allocator.
  STRATA_DETAIL_TRACKED void ReportIntruder(Site site);
  void Reset(Site site);
  /// Trims this allocator only. It leaves out a level's stack, which another thread may be using.
  void TrimAlone(Tidy tidy);
  /// Commits `bytes` and keeps them. False if that failed and the error handler said to continue.
  [[nodiscard]] bool Reserve(std::size_t bytes);
  /// As `Reserve`, but a refusal is returned and the error handler does not run.
  [[nodiscard]] std::optional<Refusal> TryReserve(std::size_t bytes);
  [[nodiscard]] bool Owns(const void* p) const noexcept;
  [[nodiscard]] Stats GetStats() noexcept;
  /// Only `budget`, `committed` and `peak`. O(1), with no lock.
  [[nodiscard]] Stats GetPageStats() const noexcept;
  [[nodiscard]] bool Validate();

  /// Reports why a request failed. Returns only if the handler asks for a retry.
  void ReportRefusal(Refusal refusal, std::size_t size, std::size_t align, Site site);
  /// Puts into words why `size` bytes could not be had.
  [[nodiscard]] Fault DescribeExhaustion(Refusal refusal, std::size_t size, Site site) noexcept;
  /// Closes the allocators that live in this one's memory and that `find` finds by the search that it is
  /// given. Nothing will run their destructors, and the list of allocators must not point into freed memory.
  void CloseGuests(FunctionRef<AllocatorBase*(RangeSearch)> find, Ending why = Ending::kReset) noexcept;

  /// How many scopes name it or its stack.
  [[nodiscard]] unsigned ScopesOnIt() const noexcept;
  [[nodiscard]] bool HasBuffer() const noexcept { return buffer.data() != nullptr; }
  /// Whether this allocator counts towards the total. A level's stack does not, since the level's figures
  /// include it.
  [[nodiscard]] bool IsInTotal() const noexcept {
    return !HasBuffer() && level == nullptr && !traits.external;
  }
  [[nodiscard]] bool InBuffer(const void* p) const noexcept {
    return Address(p) - Address(buffer.data()) < buffer.size();
  }
  /// Whether `p` can be handed to the engine: it is in the buffer, or in a page that is marked as this
  /// allocator's.
  [[nodiscard]] STRATA_DETAIL_INLINE bool MayHoldBlockAt(const void* p) const noexcept {
    if (HasBuffer()) return InBuffer(p);
    const Page* page = FindPage(p);
    return page != nullptr && page->owner.Get() == this && page->kind.Get() >= PageKind::kBucket;
  }
  [[nodiscard]] bool Accepts(std::size_t size, std::size_t align) const noexcept {
    return size <= max_size && align <= max_align;
  }
  [[nodiscard]] bool AnyThreadMayUse() const noexcept {
    return traits.thread_safe || locked.load(std::memory_order_acquire);
  }

  // Constant once it is open.
  const std::uint64_t id;  ///< Never reused.
  const Traits traits;
  const std::span<std::byte> buffer;
  AllocatorBase* const level;    ///< For a level's stack, the level.
  const std::size_t own_budget;  ///< From `Options`; a `Config` overrides it.
  const char* name;
  Engine* engine = nullptr;
  std::size_t max_size = 0;
  std::size_t max_align = 0;
  std::uintptr_t stack_owner = 0;  ///< The thread on whose stack it lies, unless that is the first.

  // Set once, before users share it; atomic since reports may already be reading.
  std::atomic<AllocatorBase*> level_stack{nullptr};  ///< For a level, its stack.
  std::atomic<void*> facade{nullptr};                ///< For a level, the `Level`.
  std::size_t facade_bytes = 0;                      ///< Its size.
  std::atomic<bool> locked{false};                   ///< By `Locked`.
  std::atomic<bool> permanent{false};                ///< `Resident()`, and the malloc heap.
  Relaxed<bool> never_leaks;                         ///< By `MarkPermanent`.
  Relaxed<std::size_t> fixed_budget;                 ///< From `strata-run`; no `Config` overrides it.

  Account account;
  std::atomic<unsigned> scopes{0};      ///< How many scopes name it.
  std::atomic<std::uintptr_t> user{0};  ///< The thread inside it; see `AllocatorLock`.

  // Under the lock of the list of allocators.
  Links<AllocatorBase> links;
  RangeTree::Node place;         ///< Where it lies, grouped by the id of the allocator whose pages those are.
  RangeTree::Node buffer_place;  ///< Where its buffer lies.
  std::uint64_t guests_group = 0;  ///< The group of any allocator that lives in its memory.
  Relaxed<bool> has_guests;        ///< There may be one. Also read without the lock.
  unsigned visitors = 0;
  bool listed = false;

  SampledBlocks sampled;
  List<GuardedBlock> guarded;  ///< Oldest first. Under the guards' lock.
  Relaxed<bool> has_guarded;

 protected:
  // The steps that reach the engine. Each takes the `AllocatorLock`, and reports misuse after letting go.
  STRATA_DETAIL_TRACKED Result<void> Place(std::size_t size, std::size_t align, const Origin& origin);
  STRATA_DETAIL_TRACKED void Release(void* p, Site site);
  /// SIZE_MAX after an error.
  [[nodiscard]] STRATA_DETAIL_TRACKED std::size_t Measure(const void* p, Site site);
  [[nodiscard]] STRATA_DETAIL_TRACKED bool Resize(void* p, std::size_t size, const Origin& origin);
  [[nodiscard]] STRATA_DETAIL_TRACKED void* Relocate(void* p, std::size_t size, const Origin& origin);
  /// After `Realloc` has copied a block.
  STRATA_DETAIL_TRACKED void Inherit(const void* /*from*/, const void* /*to*/) noexcept {}
  STRATA_DETAIL_TRACKED void Count(Stats& stats) noexcept;
  [[nodiscard]] STRATA_DETAIL_TRACKED bool IsSound() noexcept;
  /// Says what made `IsSound` false.
  STRATA_DETAIL_TRACKED void PrintFlaw() noexcept;

  // The steps of a lifetime, in which only a tracked allocator has work.
  STRATA_DETAIL_TRACKED void Opening() noexcept {}
  /// Before a trim, which the engine may not allow.
  STRATA_DETAIL_TRACKED void Drain(bool /*will_trim*/) {}
  /// Before every block goes. The first may run the error handler; the second has the `AllocatorLock`.
  STRATA_DETAIL_TRACKED void Inspect(Ending /*ending*/) {}
  STRATA_DETAIL_TRACKED void Forget() noexcept {}
  STRATA_DETAIL_TRACKED void Closed() noexcept {}

 private:
  Result<void> AllocUnwatched(std::size_t size, std::size_t align, const Origin& origin);
  Result<void> AllocAfterMakingRoom(Refusal refusal, std::size_t size, std::size_t align,
                                    const Origin& origin);
  Result<void> Move(void* p, std::size_t old_size, std::size_t size, std::size_t align, Origin origin);
  Result<void> MoveUnwatched(void* p, std::size_t old_size, std::size_t size, std::size_t align,
                             Origin origin);
  Result<void> AllocUnderRule(std::size_t size, std::size_t align, const Origin& origin);
  Result<void> MoveGuarded(GuardedBlock& block, std::size_t size, std::size_t align, Origin origin);
  void FreeOnDetour(void* p, Site site);
  void ReportForbidden(const char* call, Site site) const;
  [[nodiscard]] GuardedBlock* LiveGuardedAt(const void* p) const noexcept;

  [[nodiscard]] std::size_t CheckedSize(const void* p, Site site);
  [[nodiscard]] std::size_t SizeToRealloc(void* p, Site site);
  void PrepareToClear(Ending ending);
  void Clear();
  void FreeName() noexcept;

  bool open_ = false;
  char short_name_[39];
};

/// Trims every allocator that any thread may use.
void TrimShared(Tidy tidy);

/// `budget`, `committed` and `peak` over all accounts.
[[nodiscard]] Stats TotalPageStats() noexcept;

/// Reports what the pages tell of `p`, given that it is no live block of `allocator`, which may be null.
void ReportBadPointer(AllocatorBase* allocator, const void* p, Site site);
/// The same, and true, if `p` is a block that has been freed. It may take long: see `Engine::IsFreed`.
[[nodiscard]] bool ReportIfFreed(AllocatorBase* allocator, const void* p, Site site);

/// One thread's stay inside a one-thread allocator. Under `Locked` it is a lock, which the same thread may
/// take again: compaction runs move constructors, and they may allocate. In the debug variant it notices a
/// second thread, reports it, and then makes it wait. Otherwise it does nothing.
class [[nodiscard]] AllocatorLock : Immovable {
 public:
  STRATA_DETAIL_INLINE explicit AllocatorLock(AllocatorBase& allocator, Site site = {}) {
    if (kDebug || allocator.locked.load(std::memory_order_relaxed)) Take(allocator, site);
  }
  /// In the debug variant, also a lock on a thread-safe allocator: it keeps a `Reset` apart from another
  /// thread's `Trim`, which frees the blocks in quarantine.
  struct Alone {};
  AllocatorLock(AllocatorBase& allocator, Alone /*tag*/);
  STRATA_DETAIL_INLINE ~AllocatorLock() {
    if (taken_ != nullptr) taken_->user.store(0, std::memory_order_release);
    if constexpr (kDebug) LeaveEngine();
  }

 private:
  static void LeaveEngine() noexcept;
  void Take(AllocatorBase& allocator, Site site);
  void Wait(AllocatorBase& allocator, Site site);
  AllocatorBase* taken_ = nullptr;
};

/// Reaches the `AllocatorBase` of a public class.
struct Access {
  template <class A>
  [[nodiscard]] static auto Base(A& allocator) noexcept -> decltype(allocator.Base()) {
    return allocator.Base();
  }
  template <class A>
  [[nodiscard]] static auto EngineOf(A& allocator) noexcept -> decltype((allocator.engine_)) {
    return allocator.engine_;
  }
  template <class A>
  [[nodiscard]] STRATA_DETAIL_INLINE static auto SourceOf(A& allocator) noexcept {
    return allocator.AsSource();
  }
  template <class A>
  static void EnableLock(A& allocator) noexcept {
    if constexpr (requires { allocator.engine_.DisableFastPaths(); }) allocator.engine_.DisableFastPaths();
    allocator.Base().locked.store(true, std::memory_order_release);
  }
};

}  // namespace detail

/// Any of Strata's allocators that hands out pointers, or an `AllocatorRef` to one.
template <class A>
concept Allocator = requires(A& allocator, std::size_t n, void* p) {
  { detail::Access::Base(allocator) } -> std::same_as<detail::AllocatorBase&>;
  { allocator.TryAlloc(n, n) } -> std::same_as<void*>;
  { allocator.Alloc(n, n) } -> std::same_as<void*>;
  allocator.Free(p);
};

/// An allocator that can also resize and measure its blocks.
template <class A>
concept GeneralAllocator = Allocator<A> && requires(A& allocator, std::size_t n, void* p) {
  { allocator.TryRealloc(p, n, n) } -> std::same_as<void*>;
  { allocator.UsableSize(p) } -> std::same_as<std::size_t>;
};

}  // namespace STRATA_DETAIL_NAMESPACE
