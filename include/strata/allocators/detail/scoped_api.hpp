// `NewScoped`, for the allocators that release many blocks at once.
#pragma once

#include "strata/core/allocator_api.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A destructor to be run. It is a block of the same allocator as its object.
struct Finalizer {
  void (*destroy)(void*);
  void* object;
  Finalizer* older;
};

template <class Self>
class ScopedApi : public PointerApi<Self> {
 public:
  /// As `New<T>(args...)`, but the destructor runs, newest first, when the memory is released. Never
  /// `Delete` such an object. One that has a destructor costs three more words.
  STRATA_DETAIL_WITH_SITE(Storable T, T*, NewScoped, MakeScoped<T>)

 private:
  template <Storable T, class... Args>
  [[nodiscard]] T* MakeScoped(Site site, Args&&... args) {
    // The finalizer comes first, so that nothing can fail once the object exists.
    void* memory = nullptr;
    if constexpr (!std::is_trivially_destructible_v<T>)
      memory = this->Alloc(sizeof(Finalizer), alignof(Finalizer), site);
    Undo undo([&] {
      if (memory != nullptr) Abandon<Finalizer>(this->AsSource(), memory, 1, site);
    });
    T* object = NewIn<T>(this->AsSource(), OriginOf<T>(site, true), std::forward<Args>(args)...);
    undo.Cancel();
    if (memory != nullptr) {
      const auto destroy = [](void* p) { static_cast<T*>(p)->~T(); };
      Access::EngineOf(*static_cast<Self*>(this))
          .Remember(::new (memory) Finalizer{destroy, Untyped(object), nullptr});
    }
    return object;
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
