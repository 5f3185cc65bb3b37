// The C API for making, ending and inspecting allocators.

#include "../base/address_tree.hpp"
#include "../core/registry.hpp"
#include "../pages/bookkeeping.hpp"
#include "c_api.hpp"
#include "strata/allocators/fixed_heap.hpp"
#include "strata/allocators/snapshot_heap.hpp"
#include "strata/runtime/config.hpp"
#include "strata/runtime/frames.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// An allocator that C code owns. Its key is its handle.
struct Created : AddressTree::Node {
  void (*destroy)(Created*) noexcept = nullptr;
};

template <Allocator A>
struct CreatedAs : Created {
  template <class... Args>
  explicit CreatedAs(const Options& options, Args... args) : allocator(options, args...) {
    key = ToC(allocator);
    destroy = [](Created* self) noexcept { DeleteBookkeeping(static_cast<CreatedAs*>(self)); };
  }
  A allocator;
};

// A `SnapshotHeap` that has yet to take its range.
struct BareSnapshotHeap : Assembled<SnapshotEngine, GeneralApi> {
  explicit BareSnapshotHeap(const Options& options) : Assembled(options, Role{}) {}
};

// It shares the lock of the list of all allocators, which `fork` already takes care of.
constinit AddressTree g_created;

struct HoldCreated : Immovable {
  HoldCreated() noexcept { FreezeAllocators(); }
  ~HoldCreated() { ThawAllocators(false); }
};

template <Allocator A, class... Args>
strata_allocator* Create(std::string_view name, size_t budget, Args... args) noexcept {
  const Options options{.name = name, .budget = budget};
  auto* created = NewBookkeeping<CreatedAs<A>>(options, args...);
  if (created == nullptr) return nullptr;
  const HoldCreated hold;
  g_created.Insert(*created);
  return ToC(created->allocator);
}

// Null if it was not created. `allocator` may be dead, so it is only compared.
Created* TakeCreated(const strata_allocator* allocator) noexcept {
  const HoldCreated hold;
  return static_cast<Created*>(g_created.Take(allocator));
}

static_assert(sizeof(StackEngine::Marker) <= sizeof(strata_marker));
static_assert(std::is_trivially_copyable_v<StackEngine::Marker>);

// Null after an error.
StackEngine* StackOf(strata_allocator* allocator, const char* function, Site site) {
  if (!IsGiven(allocator, "stack", function, site)) return nullptr;
  const AllocatorBase& base = BaseOf(allocator);
  if (std::string_view(base.traits.kind) == StackEngine::kTraits.kind)
    return static_cast<StackEngine*>(base.engine);
  Fault(ErrorKind::kInvalidArgument, base.name, site)
      .Say("%s", function)
      .SaySite()
      .Say(" was given \"%s\", a %s, which has no markers. ", base.name, base.traits.kind)
      .Say("Pass a stack from strata_create_stack or strata_level_stack.")
      .Report();
  return nullptr;
}

}  // namespace

extern "C" {

strata_allocator* strata_create_heap(const char* name, size_t budget) {
  return Create<Heap>(TextOf(name), budget);
}

strata_allocator* strata_create_level(const char* name, size_t budget) {
  return Create<Level>(TextOf(name), budget);
}

strata_allocator* strata_create_stack(const char* name, size_t budget) {
  return Create<StackAllocator>(TextOf(name), budget);
}

strata_allocator* strata_create_pool(const char* name, size_t budget, size_t size, size_t align) {
  if (!IsSaneRequest(size, align)) {
    Fault(ErrorKind::kInvalidArgument, name != nullptr ? name : "", {})
        .Say("a pool cannot have blocks of %zu bytes aligned to %zu. ", size, align)
        .Say("Check the size, and give a power of two as the alignment.")
        .Report();
    return nullptr;
  }
  return Create<FixedHeap>(TextOf(name).empty() ? "Pool" : name, budget, size, SIZE_MAX, align);
}

strata_allocator* strata_create_snapshot_heap(const char* name, size_t budget) {
  strata_allocator* heap = Create<BareSnapshotHeap>(TextOf(name), budget);
  Undo destroy([heap] { strata_destroy(heap, "", 0); });
  if (heap == nullptr || !StartSnapshotHeap(BaseOf(heap), true)) return nullptr;
  destroy.Cancel();
  return heap;
}

void strata_destroy(strata_allocator* allocator, const char* file, int line) {
  if (allocator == nullptr) return;
  if (Created* created = TakeCreated(allocator)) {
    created->destroy(created);
    return;
  }
  Fault(ErrorKind::kInvalidArgument, "", {file, line})
      .Say("strata_destroy")
      .SaySite()
      .Say(" was given an allocator that is destroyed already, or is not from a strata_create call. ")
      .Say("End a begun level with strata_end_level.")
      .Report();
}

void strata_reset(strata_allocator* allocator, const char* file, int line) {
  if (IsGiven(allocator, "allocator", __func__, {file, line})) RefOf(allocator).Reset({file, line});
}

strata_allocator* strata_begin_level(const char* name) { return ToC(BeginLevel(TextOf(name))); }

void strata_end_level(const char* file, int line) { EndLevel({file, line}); }

strata_allocator* strata_level_stack(strata_allocator* level) {
  AllocatorBase* stack =
      level != nullptr ? BaseOf(level).level_stack.load(std::memory_order_acquire) : nullptr;
  return stack != nullptr ? ToC(AllocatorRef(*stack)) : nullptr;
}

strata_allocator* strata_resident() { return ToC(Resident()); }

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

strata_allocator* strata_frame() { return ToC(Frame()); }

strata_allocator* strata_double_frame() { return ToC(DoubleFrame()); }

void strata_end_frame() { EndFrame(); }

void strata_trim() { Trim(); }

void strata_prefault(size_t bytes) { Prefault(bytes); }

strata_stats strata_get_stats(strata_allocator* allocator) {
  const Stats s = allocator != nullptr ? RefOf(allocator).GetStats() : TotalStats();
  return {s.budget, s.committed, s.peak, s.used, s.blocks, s.peak_used, s.peak_blocks};
}

const char* strata_name(strata_allocator* allocator) {
  return IsGiven(allocator, "allocator", __func__, {}) ? BaseOf(allocator).name : "";
}

void strata_for_each_allocator(void (*visit)(strata_allocator* allocator, void* user), void* user) {
  if (visit != nullptr) ForEachAllocator([=](AllocatorRef each) { visit(ToC(each), user); });
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
