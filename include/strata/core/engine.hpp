// The plain allocator underneath each public class.
#pragma once

#include "strata/base/function_ref.hpp"
#include "strata/base/sizes.hpp"
#include "strata/pages/refusal.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// What the layers above an engine need to know about it.
struct Traits {
  const char* kind = "";     ///< The class's name, which is also the default name.
  bool thread_safe = false;  ///< Without `Locked`.
  bool general = false;      ///< Has `Realloc` and `UsableSize`.
  bool bump = false;         ///< `Free` does nothing, and nothing leaks.
  bool one_frame = false;    ///< Its blocks die at the next `EndFrame`.
  bool level = false;
  bool handles = false;     ///< Its blocks may be known only by their handles.
  bool fixed_size = false;  ///< It takes all its pages when it is made, and no later budget applies.
  bool resident = false;
  bool external = false;  ///< An `ExternalMemory`, whose bytes are in no total.

  [[nodiscard]] constexpr bool IsPassingLevel() const noexcept { return level && !resident; }
};

struct Usage {
  std::size_t bytes = 0;
  std::size_t blocks = 0;
};

enum class Tidy {
  kIdle,  ///< Every page that holds no block.
  kRoom,  ///< Whatever makes room for a request that was refused pages.
  kFull,  ///< The same for one that the engine's own memory had no room for.
};

/// An engine places blocks and nothing else. Argument checks, locking, errors, retries and debugging are
/// layers in `AllocatorBase`. So sizes here are 1 to about `kMaxSize`, and alignments are powers of two.
class Engine : Immovable {
 public:
  virtual Result<void> Alloc(std::size_t size, std::size_t align) noexcept = 0;
  /// `p` lies in this engine's memory. False, with nothing done, if it is plainly not a live block.
  [[nodiscard]] virtual bool Free(void* p) noexcept = 0;
  /// Forgets every block and gives back every page.
  virtual void Clear() noexcept = 0;
  /// Any thread, at any time.
  [[nodiscard]] virtual Usage Count() noexcept = 0;
  [[nodiscard]] virtual bool Validate() noexcept = 0;

  /// The largest size and alignment that it can ever serve, as a user would ask for them.
  [[nodiscard]] virtual std::size_t MaxSize() const noexcept { return kMaxSize; }
  [[nodiscard]] virtual std::size_t MaxAlign() const noexcept { return kMaxAlign; }
  /// Whether a new block of this size holds only zeros.
  [[nodiscard]] virtual bool ComesZeroed(std::size_t /*size*/) const noexcept { return false; }
  /// General engines: the usable bytes of a block, or 0 if it is plainly not a live one.
  [[nodiscard]] virtual std::size_t SizeOf(const void* /*p*/) noexcept { return 0; }
  /// Whether `p`, which lies in this engine's memory, is a block that was freed and not handed out again. It
  /// may take long and stop other threads, so it is for a block that `link::LooksFree`, or after an error.
  [[nodiscard]] virtual bool IsFreed(const void* /*p*/) noexcept { return false; }
  /// General engines: makes a live block hold `size` bytes where it is, if that is possible and thrifty.
  [[nodiscard]] virtual bool Resize(void* /*p*/, std::size_t /*size*/) noexcept { return false; }
  /// General engines: lengthens a live block by moving its pages, and returns where it is now. Null, with
  /// nothing changed, where that cannot be done.
  [[nodiscard]] virtual void* Relocate(void* /*p*/, std::size_t /*size*/) noexcept { return nullptr; }
  /// General engines: visits each live block, possibly under a lock. No other thread is using the engine.
  virtual void VisitBlocks(BlockVisitor /*visit*/) noexcept {}
  /// The start of the live block that `p` points into. Where `Free` does nothing, or there is no such block,
  /// it may be any address.
  [[nodiscard]] virtual void* BlockAround(void* p) noexcept { return p; }
  /// Stacks: releases the user's block `p` if it is the newest.
  [[nodiscard]] virtual bool TakeBackLast(void* /*p*/, std::size_t /*size*/, std::size_t /*align*/) noexcept {
    return false;
  }
  /// True for a block that must be freed through its handle.
  [[nodiscard]] virtual bool HasHandle(const void* /*p*/) noexcept { return false; }
  /// False if trimming would change a layout that must depend on the requests alone.
  [[nodiscard]] virtual bool AllowsTrim(Tidy /*tidy*/) const noexcept { return true; }
  virtual void Trim(Tidy /*tidy*/) noexcept {}
  /// Runs the destructors that `NewScoped` promised.
  virtual void Finalize() noexcept {}
  /// Frees bookkeeping memory, after the last `Clear`.
  virtual void Destroy() noexcept {}

  // Thread-safe engines only.
  /// The cache's thread has exited. The caller holds the lock of its list.
  virtual void Orphaned(ThreadCache& /*cache*/) noexcept {}
  /// The allocator is closing: from now on neither housekeeping nor an exiting thread comes in.
  virtual void Detach() noexcept {}
  /// Around `fork`: takes its locks and waits until no other thread is inside.
  virtual void Freeze() noexcept {}
  virtual void Thaw() noexcept {}

  // Inline paths, which an engine's own class calls directly. Null and false mean "take the long way". The
  // caller has asked `IsDetoured`.
  [[nodiscard]] virtual void* AllocFast(std::size_t /*size*/, std::size_t /*align*/) noexcept {
    return nullptr;
  }
  [[nodiscard]] virtual bool FreeFast(void* /*p*/) noexcept { return false; }
  /// Lets this thread's implicit calls come straight to it.
  virtual void FillShortcut(Shortcut& /*shortcut*/) noexcept {}

 protected:
  Engine() noexcept = default;
  ~Engine() = default;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
