#include "strata/adapters/detail/requests.hpp"

#include "../core/registry.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// A buffer may lie in a block of another allocator, or in another buffer, so the smallest one counts.
std::size_t UsableSizeAnywhere(const void* p) {
  AllocatorBase* owner = OwnerOf(p);
  if (g_general_buffers.Get() != 0) {
    VisitBuffersAround(p, [&owner](AllocatorBase& each) {
      if (each.traits.general &&
          (owner == nullptr || !owner->HasBuffer() || each.buffer.size() < owner->buffer.size()))
        owner = &each;
    });
  }
  return owner != nullptr ? owner->UsableSize(p, {}) : 0;
}

unsigned TakeChildNumber() noexcept {
  static constinit std::atomic<unsigned> next{0};
  return next.fetch_add(1);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
