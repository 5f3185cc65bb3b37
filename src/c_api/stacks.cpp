// The C API for markers and scratch memory.

#include "c_api.hpp"
#include "strata/runtime/scratch.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

static_assert(sizeof(StackEngine::Marker) <= sizeof(strata_marker));
static_assert(std::is_trivially_copyable_v<StackEngine::Marker>);

// What a `strata_scratch` holds. Ending it twice finds it empty.
using OpenScratch = std::optional<Scratch>;
static_assert(sizeof(OpenScratch) <= sizeof(strata_scratch));

StackEngine* StackOf(strata_allocator* allocator, const char* function, Site site) {
  return EngineAs<StackEngine>(allocator, "stack", function, site);
}

}  // namespace

extern "C" {

strata_marker strata_mark(strata_allocator* stack) {
  strata_marker bytes{};
  if (StackEngine* engine = StackOf(stack, __func__, {})) {
    const StackEngine::Marker marker = engine->Mark();
    std::memcpy(&bytes, &marker, sizeof marker);
  }
  return bytes;
}

void strata_rewind(strata_allocator* stack, strata_marker marker, const char* file, int line) {
  StackEngine::Marker place;
  std::memcpy(static_cast<void*>(&place), &marker, sizeof place);
  if (StackEngine* engine = StackOf(stack, __func__, {file, line})) engine->Rewind(place, {file, line});
}

strata_allocator* strata_begin_scratch(strata_scratch* scratch) {
  return IsGiven(scratch, "scratch", __func__, {}) ? ToC(**::new (scratch) OpenScratch(std::in_place))
                                                   : nullptr;
}

void strata_end_scratch(strata_scratch* scratch) {
  if (IsGiven(scratch, "scratch", __func__, {}))
    std::launder(reinterpret_cast<OpenScratch*>(scratch))->reset();
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
