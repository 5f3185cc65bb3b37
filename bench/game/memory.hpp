// How the game reaches the allocator under test.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <new>

#include "game/call_timer.hpp"
#include "subjects/subject.hpp"

namespace strata::bench::game {

/// What the game needs of a `Subject`.
template <class S>
concept Allocator = requires(S subject, void* block, std::size_t size) {
  { subject.Alloc(size) } -> std::same_as<void*>;
  subject.Free(block);
};

/// An allocator with lifetimes of its own. Levels are numbered 0 and 1; `Enter` sends the calling thread's
/// `Alloc` to one while its result lives. On any other `Subject`, the game frees each block itself.
template <class S>
concept HasLifetimes = Subject<S> && requires(S subject, std::uint32_t level, std::size_t size) {
  subject.BeginLevel(level);
  subject.Enter(level);
  subject.EndLevel(level);
  { subject.FrameAlloc(size) } -> std::same_as<void*>;
  subject.EndFrame();
};

/// The start of every block but the frame's.
struct Node {
  Node* next;
  std::uint32_t size;
  std::uint32_t value;
};

/// One thread's calls to the allocator, with its random numbers and its share of the live bytes.
template <Allocator S>
class alignas(64) Caller {
 public:
  Caller(S& subject, std::uint64_t seed) noexcept : random(seed), subject_(subject) {}

  /// Writes every byte.
  [[nodiscard, gnu::always_inline]] Node* New(std::uint32_t size, Node* next) {
    void* const block = Allocate(CallKind::kAlloc, size, [&] { return subject_.Alloc(size); });
    live_bytes += size;
    return new (block) Node{next, size, ++serial_};
  }

  /// Returns the object that came next.
  [[gnu::always_inline]] Node* Delete(Node* object) {
    const Node old = *object;
    live_bytes -= old.size;
    Free(object, old.size);
    return old.next;
  }

  [[nodiscard, gnu::always_inline]] void* FrameAlloc(std::uint32_t size) {
    return Allocate(CallKind::kFrameAlloc, size, [&] {
      if constexpr (HasLifetimes<S>) {
        return subject_.FrameAlloc(size);
      } else {
        return subject_.Alloc(size);
      }
    });
  }

  [[gnu::always_inline]] void Free(void* block, std::uint32_t size) {
    Time(CallKind::kFree, size, [&] { subject_.Free(block); });
  }

  void BeginLevel(std::uint32_t level) {
    if constexpr (HasLifetimes<S>) Time(CallKind::kBeginLevel, 0, [&] { subject_.BeginLevel(level); });
  }

  template <std::invocable Work>
  void InLevel(std::uint32_t level, Work work) {
    if constexpr (HasLifetimes<S>) {
      const auto scope = subject_.Enter(level);
      work();
    } else {
      work();
    }
  }

  Random random;
  std::int64_t live_bytes = 0;  ///< Negative on a thread that frees more than it allocates.
  CallTimer* timer = nullptr;   ///< Null while calls are not timed.

 private:
  template <std::invocable Work>
  [[gnu::always_inline]] void Time(CallKind kind, std::uint32_t size, Work work) {
    CallTimer* const running = timer;
    if (running != nullptr) running->Start();
    work();
    if (running != nullptr) running->Stop(kind, size);
  }

  template <std::invocable Source>
  [[nodiscard, gnu::always_inline]] void* Allocate(CallKind kind, std::uint32_t size, Source source) {
    CallTimer* const running = timer;
    if (running != nullptr) running->Start();
    void* const block = source();
    if (running != nullptr) running->Stop(kind, size);
    if (block == nullptr) ExitOutOfMemory(size);
    // With the size's range in sight, a compiler may pick a slow inline fill, and not for every subject.
    std::size_t bytes = size;
    asm("" : "+r"(bytes));
    return std::memset(block, 0x5A, bytes);
  }

  S& subject_;
  std::uint32_t serial_ = 0;
};

}  // namespace strata::bench::game
