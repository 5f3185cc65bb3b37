// How each public allocator class is put together.
#pragma once

#include "strata/core/allocator_api.hpp"
#include "strata/tracking/tracked_allocator.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Joins an engine and a set of members into an allocator.
template <std::derived_from<Engine> E, template <class> class Api>
class Assembled : public Api<Assembled<E, Api>> {
 public:
  Assembled(const Assembled&) = delete;
  Assembled& operator=(const Assembled&) = delete;

 protected:
  /// How an allocator differs from its engine's default: only `Level` and its stack do.
  struct Role {
    Traits traits = E::kTraits;
    AllocatorBase* level = nullptr;
  };

  template <class... Args>
  Assembled(const Options& options, Role role, Args... args)
      : base_(options, role.traits, role.level), engine_(base_, args...) {
    base_.Open(engine_, options.reserve);
  }
  ~Assembled() { base_.Close(Ending::kDestroyed); }

  [[nodiscard]] AllocatorBase& Base() const noexcept { return base_; }

  mutable TrackedAllocator base_;
  mutable E engine_;

 private:
  friend Access;
  friend PointerApi<Assembled>;

  /// A heap asks `IsDetoured` itself, since the implicit calls come straight to its caches.
  static constexpr bool kIsHeap = E::kTraits.thread_safe && E::kTraits.general;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept {
    if (!kIsHeap && IsDetoured()) [[unlikely]] {
      return nullptr;
    }
    return engine_.AllocFast(size, align);
  }

  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept {
    if (!E::kTraits.bump && !kIsHeap && IsDetoured()) [[unlikely]] {
      return false;
    }
    return engine_.FreeFast(p);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
