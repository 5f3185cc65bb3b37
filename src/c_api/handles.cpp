// The C API for arenas. A `strata_handle` is the bits of a `HandleId`.

#include "c_api.hpp"
#include "strata/runtime/frames.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

ArenaEngine* ArenaIn(strata_allocator* allocator, const char* function, Site site) {
  return EngineAs<ArenaEngine>(allocator, "handle arena", function, site);
}

template <SlowPath kAlloc>
strata_handle AllocHandle(strata_allocator* arena, std::size_t size, std::size_t align, const char* function,
                          Site site) {
  ArenaEngine* engine = ArenaIn(arena, function, site);
  void* memory = engine != nullptr ? (BaseOf(arena).*kAlloc)(size, align, site) : nullptr;
  if (memory == nullptr) return 0;
  const HandleId id = engine->Bind(memory, size, align, nullptr);
  static_cast<void>(ArenaEngine::Touch(id, -1));
  return id.bits;
}

}  // namespace

extern "C" {

strata_allocator* strata_arena() { return ToC(Arena()); }

strata_handle strata_alloc_handle(strata_allocator* arena, size_t size, size_t align, const char* file,
                                  int line) {
  return AllocHandle<&AllocatorBase::Alloc>(arena, size, align, __func__, {file, line});
}

strata_handle strata_try_alloc_handle(strata_allocator* arena, size_t size, size_t align, const char* file,
                                      int line) {
  return AllocHandle<&AllocatorBase::TryAlloc>(arena, size, align, __func__, {file, line});
}

void strata_free_handle(strata_handle handle, const char* file, int line) {
  DeleteHandle(HandleAccess::Make<std::byte[]>({handle}), nullptr, {file, line});
}

void* strata_handle_get(strata_handle handle) { return ArenaEngine::Touch({handle}, 0).object; }

size_t strata_handle_size(strata_handle handle) { return ArenaEngine::Touch({handle}, 0).size; }

void* strata_pin(strata_handle handle) { return ArenaEngine::Touch({handle}, 1).object; }

void strata_unpin(strata_handle handle, const char* file, int line) {
  const Slot slot = ArenaEngine::Touch({handle}, 0);
  if (slot.object == nullptr) return;
  if ((slot.pins & ~Slot::kBlocking) != 0) return static_cast<void>(ArenaEngine::Touch({handle}, -1));
  Fault(ErrorKind::kInvalidCall, "", {file, line})
      .Say("strata_unpin")
      .SaySite()
      .Say(" was given a handle that is not pinned. Call it once for each strata_pin.")
      .Report();
}

size_t strata_compact(strata_allocator* arena, size_t max_bytes) {
  ArenaEngine* engine = ArenaIn(arena, __func__, {});
  return engine != nullptr ? engine->Compact(max_bytes) : 0;
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
