// The events that optional parts attach to when they are first used. The allocators never name those parts,
// so a program links only the ones that it calls.
#pragma once

#include "strata/base/allowance.hpp"
#include "strata/threads/mutex.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;
class Text;
struct ThreadState;

/// A part's handlers, of which any may be null. It is static, and stays attached.
struct Listener {
  /// When `fork` takes a part's locks, in the order in which they nest.
  enum class Stage { kBeforeAllocators, kAfterEngines, kTables, kLast };

  /// An allocator has opened, or is closing. A `Reset` is an end and a beginning.
  void (*began)(const AllocatorBase& allocator) noexcept = nullptr;
  void (*ended)(const AllocatorBase& allocator) noexcept = nullptr;
  /// An allocator is about to close while a scope names it. Setting `stays` keeps it open for good.
  void (*closing_in_scope)(AllocatorBase& allocator, bool& stays) noexcept = nullptr;
  /// An `ExternalMemory` has added or removed an id.
  void (*counted)(AllocatorBase& allocator) noexcept = nullptr;
  void (*frame_ended)() noexcept = nullptr;
  void (*thread_exiting)(ThreadState& thread) noexcept = nullptr;
  /// Gives up cold memory, without waiting for anything.
  void (*keep_house)(Allowance& allowance) noexcept = nullptr;
  /// Gives up all the memory that it can do without.
  void (*trim)() noexcept = nullptr;
  /// The OS has refused memory, so it gives up even what `trim` keeps.
  void (*out_of_memory)() noexcept = nullptr;
  /// Says what it knows of an address, if `text` is still empty. It waits for no lock and allocates nothing.
  void (*describe)(const void* address, Text& text) noexcept = nullptr;
  /// The module's static destructors have run.
  void (*unloading)() = nullptr;
  void (*freeze)() noexcept = nullptr;
  void (*thaw)(bool in_child) noexcept = nullptr;
  Stage stage = Stage::kLast;

  const Listener* next = nullptr;
  std::atomic<bool> attached{false};
};

/// The newest. The list only grows, and is read without the lock.
extern Published<const Listener> g_listeners;
extern Mutex g_listeners_lock;

/// Does nothing the second time. The first time, the caller holds no lock of an engine or of a later rank.
void Attach(Listener& listener) noexcept;

/// Calls the handlers, newest first.
template <class Handler, class... Args>
requires std::invocable<Handler, Args&...>
void Announce(Handler Listener::*event, Args&... args) {
  for (const Listener* each = g_listeners.Get(); each != nullptr; each = each->next) {
    if (each->*event != nullptr) (each->*event)(args...);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
