// References to objects that move.
#pragma once

#include "strata/allocators/detail/arena_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE {

template <class T>
class Handle;

namespace detail {
struct HandleAccess;
}

/// Holds an object of a `HandleArena` still for as long as it lives. Empty if the handle was stale.
template <class T>
class [[nodiscard]] Pinned {
 public:
  using Element = std::remove_extent_t<T>;

  Pinned() noexcept = default;
  Pinned(Pinned&& other) noexcept
      : id_(other.id_),
        object_(std::exchange(other.object_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  Pinned& operator=(Pinned other) noexcept {
    std::swap(id_, other.id_);
    std::swap(object_, other.object_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Pinned() {
    if (object_ != nullptr) static_cast<void>(detail::ArenaEngine::Touch(id_, -1));
  }

  [[nodiscard]] Element* Get() const noexcept { return object_; }
  [[nodiscard]] explicit operator bool() const noexcept { return object_ != nullptr; }
  [[nodiscard]] Element* operator->() const noexcept { return object_; }
  [[nodiscard]] Element& operator*() const noexcept { return *object_; }

  [[nodiscard]] Element& operator[](std::size_t index) const noexcept requires std::is_array_v<T> {
    return object_[index];
  }
  [[nodiscard]] std::span<Element> Span() const noexcept requires std::is_array_v<T> {
    return {object_, size_ / sizeof(Element)};
  }

 private:
  friend Handle<T>;
  explicit Pinned(detail::HandleId id) : id_(id) {
    const detail::Slot slot = detail::ArenaEngine::Touch(id, 1);
    object_ = static_cast<Element*>(slot.object);
    size_ = slot.size;
  }

  detail::HandleId id_;
  Element* object_ = nullptr;
  std::size_t size_ = 0;
};

/// Names an object, or as `Handle<T[]>` an array, in a `HandleArena`. It is 8 bytes and trivially copyable.
/// Once its object is gone it is stale for good. Every call is O(1), and follows the arena's rule for
/// threads.
template <class T>
class Handle {
 public:
  using Element = std::remove_extent_t<T>;

  /// An empty handle.
  constexpr Handle() noexcept = default;

  /// Null for a stale or empty handle. Good until the arena next allocates or compacts.
  [[nodiscard]] Element* Get() const noexcept {
    return static_cast<Element*>(detail::ArenaEngine::Touch(id_, 0).object);
  }
  /// Whether the object is alive.
  [[nodiscard]] explicit operator bool() const noexcept { return Get() != nullptr; }

  /// Holds the object still until the result is destroyed.
  [[nodiscard]] Pinned<T> Pin() const { return Pinned<T>(id_); }

  /// Pins for the rest of the expression. An error on a stale or empty handle.
  [[nodiscard]] Pinned<T> operator->() const requires(!std::is_array_v<T>) {
    Pinned<T> pinned(id_);
    if (!pinned) detail::ArenaEngine::ReportStale(id_);
    return pinned;
  }

  /// The elements, good as long as `Get()` is; none for a stale or empty handle.
  [[nodiscard]] std::span<Element> Span() const noexcept requires std::is_array_v<T> {
    const detail::Slot slot = detail::ArenaEngine::Touch(id_, 0);
    return {static_cast<Element*>(slot.object), slot.size / sizeof(Element)};
  }

  [[nodiscard]] friend constexpr bool operator==(Handle, Handle) noexcept = default;

 private:
  friend detail::HandleAccess;
  constexpr explicit Handle(detail::HandleId id) noexcept : id_(id) {}

  detail::HandleId id_;
};

namespace detail {

struct HandleAccess {
  template <class T>
  [[nodiscard]] static constexpr Handle<T> Make(HandleId id) noexcept {
    return Handle<T>(id);
  }
  template <class T>
  [[nodiscard]] static constexpr HandleId IdOf(Handle<T> handle) noexcept {
    return handle.id_;
  }
  template <class T, class Arena, class... Args>
  [[nodiscard]] static Handle<T> New(Arena& arena, Site site, Args&&... args) {
    return arena.template Make<T>(site, std::forward<Args>(args)...);
  }
};

}  // namespace detail
}  // namespace STRATA_DETAIL_NAMESPACE
