// Lifetimes, and each thread's stack of them.
#pragma once

#include "strata/allocators/heap.hpp"
#include "strata/allocators/stack_allocator.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// A lifetime: a `Heap`, with a stack for load-once data. The two share one budget and one set of
/// statistics, and end together, in time that grows with their pages. No other thread may be using a level
/// as it ends, and no `Scope` may name it.
class Level : public Heap {
 public:
  explicit Level(const Options& options = {});
  ~Level();

  /// Packs blocks by moving a pointer. One thread at a time.
  [[nodiscard]] StackAllocator& Stack() noexcept { return stack_; }
  [[nodiscard]] const StackAllocator& Stack() const noexcept { return stack_; }

 protected:
  Level(const Options& options, bool resident);

 private:
  StackAllocator stack_;
};

namespace detail {
extern STRATA_DETAIL_DATA std::atomic<Level*> g_resident;
[[nodiscard]] Level& MakeResident() noexcept;
[[nodiscard]] Level& BeginLevelWith(const Options& options);
}  // namespace detail

/// The bottom of every thread's level stack, named "resident". It never ends.
[[nodiscard]] inline Level& Resident() noexcept {
  Level* made = detail::g_resident.load(std::memory_order_acquire);
  return made != nullptr ? *made : detail::MakeResident();
}

/// Makes a level and enters it on this thread. Levels nest.
Level& BeginLevel(std::string_view name);
/// Makes and enters a level with a budget or a reserve. As a template it loses to the overload above, so that
/// `BeginLevel({text, length})` still passes a name.
template <std::same_as<Options> O = Options>
Level& BeginLevel(O options) {  // By value, or g++ 13 and later warn that the result may dangle.
  return detail::BeginLevelWith(options);
}

/// Leaves and ends this thread's innermost begun level. An error if there is none, or a `Scope` names it.
void EndLevel(Site site = Here());

/// The innermost level that this thread has entered, else `Resident()`.
[[nodiscard]] Level& CurrentLevel() noexcept;

/// Where `Alloc` goes now on this thread. A job can open a `Scope` on it.
[[nodiscard]] AllocatorRef Current() noexcept;

/// Sends this thread's `Alloc` to a level or any other allocator for as long as it lives. It must end on
/// the thread that made it, and must not span a fiber switch, unless a `FiberState` carries it along. An
/// allocator with a `.buffer` is an error.
class [[nodiscard]] Scope : detail::Immovable {
 public:
  explicit Scope(AllocatorRef allocator, Site site = Here());
  ~Scope();

 private:
  detail::ScopeNode node_;
  Site site_;
};

}  // namespace STRATA_DETAIL_NAMESPACE
