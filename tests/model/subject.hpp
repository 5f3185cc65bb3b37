// One face for every allocator, so that tests and fuzzers are compiled once and still run the inline paths.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "strata/allocators/double_frame_allocator.hpp"
#include "strata/allocators/handle_arena.hpp"
#include "strata/allocators/stack_allocator.hpp"
#include "support/sizes.hpp"

namespace strata_test {

inline constexpr std::size_t kPage = 16 * kKiB;

/// A pointer or, in a `HandleArena`, a handle.
struct Block {
  void* pointer = nullptr;
  strata::Handle<std::byte[]> handle{};

  [[nodiscard]] std::byte* Get() const noexcept {
    return pointer != nullptr ? static_cast<std::byte*>(pointer) : handle.Get();
  }
  [[nodiscard]] std::uintptr_t Address() const noexcept { return reinterpret_cast<std::uintptr_t>(Get()); }
  [[nodiscard]] explicit operator bool() const noexcept { return Get() != nullptr; }
};

/// Runs a test's code from its constructor and destructor. One that was moved from runs none.
struct Probe {
  Probe() {
    if (on_construct) on_construct(*this);
  }
  Probe(Probe&& other) noexcept : value(std::exchange(other.value, kMoved)) {}
  ~Probe() {
    if (on_destroy && value != kMoved) on_destroy(*this);
  }

  static constexpr int kMoved = -1;
  static inline std::function<void(Probe&)> on_construct;
  static inline std::function<void(Probe&)> on_destroy;
  int value = 0;
};

/// The blocks of a `FixedHeap`, and the arguments of `BufferSize`.
struct Shape {
  std::size_t size = 200;
  std::size_t count = 100000;
  std::size_t align = 16;
};

/// A live allocator. It is reset before it is destroyed, so a test need not free its blocks.
class Subject : strata::detail::Immovable {
 public:
  explicit Subject(strata::AllocatorRef allocator) noexcept : ref(allocator) {}
  virtual ~Subject() = default;

  [[nodiscard]] virtual Block TryAlloc(std::size_t size, std::size_t align) = 0;
  [[nodiscard]] virtual Block Alloc(std::size_t size, std::size_t align) = 0;
  virtual void Free(Block block) = 0;
  [[nodiscard]] virtual Block New() = 0;
  virtual void Delete(Block probe) = 0;
  [[nodiscard]] virtual Block NewArray(std::size_t count) = 0;
  virtual void DeleteArray(Block probes, std::size_t count) = 0;
  [[nodiscard]] virtual void* TryRealloc(void* p, std::size_t size, std::size_t align) {
    return ref.TryRealloc(p, size, align);
  }
  [[nodiscard]] virtual void* Realloc(void* p, std::size_t size, std::size_t align) {
    return ref.Realloc(p, size, align);
  }
  [[nodiscard]] virtual std::size_t UsableSize(const void* p) { return ref.UsableSize(p); }

  /// For the members that all allocators share.
  strata::AllocatorRef ref;
  /// The largest request that it serves, and how many.
  Shape most{SIZE_MAX, SIZE_MAX, SIZE_MAX};
  // At most one of these is set.
  strata::StackAllocator* stack = nullptr;
  strata::DoubleFrameAllocator* double_frame = nullptr;
  strata::HandleArena* arena = nullptr;
};

/// A class of allocator and a way into it.
struct Kind {
  std::string name;
  std::function<std::unique_ptr<Subject>(const strata::Options&, Shape)> make;
  /// Null if it cannot be used with a buffer.
  std::size_t (*buffer_size)(std::size_t size, std::size_t count, std::size_t align) = nullptr;
  bool general = false;
  bool bump = false;
  bool handles = false;
  bool implicit = false;  ///< Reached by the implicit API, under a `Scope` that lasts as long as the subject.
  bool fixed_range = false;  ///< It needs a budget or a buffer, and holds all of it throughout.
};

/// Every allocator: by its members, in `Locked`, and under a `Scope`.
[[nodiscard]] const std::vector<Kind>& AllKinds();

}  // namespace strata_test
