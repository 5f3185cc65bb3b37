// The C API for making, ending and inspecting allocators.

#include "../core/registry.hpp"
#include "../pages/bookkeeping.hpp"
#include "c_api.hpp"
#include "strata/allocators/bucket_allocator.hpp"
#include "strata/allocators/fixed_heap.hpp"
#include "strata/allocators/free_list_allocator.hpp"
#include "strata/allocators/snapshot_heap.hpp"
#include "strata/allocators/variable_heap.hpp"
#include "strata/base/key_tree.hpp"
#include "strata/runtime/config.hpp"
#include "strata/runtime/frames.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// An allocator that C code owns. Its key is its handle.
struct Created : KeyTree::Node {
  void (*destroy)(Created*) noexcept = nullptr;
};

template <HasBase A>
struct CreatedAs : Created {
  template <class... Args>
  explicit CreatedAs(const Options& options, Args... args) : allocator(options, args...) {
    key = Address(ToC(allocator));
    destroy = [](Created* self) noexcept { DeleteBookkeeping(static_cast<CreatedAs*>(self)); };
  }
  A allocator;
};

// A `SnapshotHeap` that has yet to take its range.
struct BareSnapshotHeap : Assembled<SnapshotEngine, GeneralApi> {
  explicit BareSnapshotHeap(const Options& options) : Assembled(options, Role{}) {}
};

// It shares the lock of the list of all allocators, which `fork` already takes care of.
constinit KeyTree g_created;

struct HoldCreated : Immovable {
  HoldCreated() noexcept { FreezeAllocators(); }
  ~HoldCreated() { ThawAllocators(false); }
};

template <HasBase A, class... Args>
strata_allocator* Create(const Options& options, Args... args) noexcept {
  auto* created = NewBookkeeping<CreatedAs<A>>(options, args...);
  if (created == nullptr) return nullptr;
  const HoldCreated hold;
  g_created.Insert(*created);
  return ToC(created->allocator);
}

// Null if it was not created. `allocator` may be dead, so it is only compared.
Created* TakeCreated(const strata_allocator* allocator) noexcept {
  const HoldCreated hold;
  return static_cast<Created*>(g_created.Take(Address(allocator)));
}

Options OptionsOf(const strata_options& given) noexcept {
  const std::size_t bytes = given.buffer != nullptr ? given.buffer_size : 0;
  return {TextOf(given.name), given.budget, given.reserve, {static_cast<std::byte*>(given.buffer), bytes}};
}

strata_allocator* CreateFixed(const Options& options, std::size_t size, std::size_t count,
                              std::size_t align) {
  if (IsSaneRequest(size, align)) return Create<FixedHeap>(options, size, count, align);
  Fault(ErrorKind::kInvalidArgument, options.name.empty() ? "" : options.name.data(), {})
      .Say("a pool cannot have blocks of %zu bytes aligned to %zu. ", size, align)
      .Say("Check the size, and give a power of two as the alignment.")
      .Report();
  return nullptr;
}

strata_allocator* CreateKind(strata_kind kind, const strata_options& given) {
  Options options = OptionsOf(given);
  options.reserve = 0;
  switch (kind) {
    case STRATA_KIND_HEAP: return Create<Heap>(options);
    case STRATA_KIND_LEVEL: return Create<Level>(options);
    case STRATA_KIND_STACK: return Create<StackAllocator>(options);
    case STRATA_KIND_FRAME: return Create<FrameAllocator>(options);
    case STRATA_KIND_FIXED_HEAP:
      return CreateFixed(options, given.block_size, given.block_count != 0 ? given.block_count : SIZE_MAX,
                         given.block_align != 0 ? given.block_align : kDefaultAlign);
    case STRATA_KIND_VARIABLE_HEAP: return Create<VariableHeap>(options);
    case STRATA_KIND_FIRST_FIT: return Create<FreeListAllocator>(options, Fit::kFirst);
    case STRATA_KIND_BEST_FIT: return Create<FreeListAllocator>(options, Fit::kBest);
    case STRATA_KIND_BUCKETS: return Create<BucketAllocator>(options);
    case STRATA_KIND_ARENA: return Create<HandleArena>(options);
  }
  Fault(ErrorKind::kInvalidArgument, "", {})
      .Say("strata_create was given the kind %d. Pass one of the STRATA_KIND values.", static_cast<int>(kind))
      .Report();
  return nullptr;
}

}  // namespace

extern "C" {

strata_allocator* strata_create_heap(const char* name, size_t budget) {
  return Create<Heap>({TextOf(name), budget});
}

strata_allocator* strata_create_level(const char* name, size_t budget) {
  return Create<Level>({TextOf(name), budget});
}

strata_allocator* strata_create_stack(const char* name, size_t budget) {
  return Create<StackAllocator>({TextOf(name), budget});
}

strata_allocator* strata_create_pool(const char* name, size_t budget, size_t size, size_t align) {
  return CreateFixed({TextOf(name).empty() ? "Pool" : name, budget}, size, SIZE_MAX, align);
}

// The reserve comes last, since a constructor would take its failure to the error handler.
strata_allocator* strata_create(strata_kind kind, const strata_options* options) {
  const strata_options given = options != nullptr ? *options : strata_options{};
  strata_allocator* allocator = CreateKind(kind, given);
  if (allocator == nullptr || given.reserve == 0 || BaseOf(allocator).HasBuffer() ||
      !BaseOf(allocator).TryReserve(given.reserve).has_value()) {
    return allocator;
  }
  strata_destroy(allocator, "", 0);
  return nullptr;
}

size_t strata_buffer_size(strata_kind kind, size_t size, size_t count, size_t align) {
  if (align == 0) align = kDefaultAlign;
  switch (kind) {
    case STRATA_KIND_STACK: return StackAllocator::BufferSize(size, count, align);
    case STRATA_KIND_FRAME: return FrameAllocator::BufferSize(size, count, align);
    case STRATA_KIND_FIXED_HEAP: return FixedHeap::BufferSize(size, count, align);
    case STRATA_KIND_VARIABLE_HEAP: return VariableHeap::BufferSize(size, count, align);
    case STRATA_KIND_FIRST_FIT:
    case STRATA_KIND_BEST_FIT: return FreeListAllocator::BufferSize(size, count, align);
    case STRATA_KIND_BUCKETS: return BucketAllocator::BufferSize(size, count, align);
    case STRATA_KIND_ARENA: return HandleArena::BufferSize(size, count, align);
    default: return 0;
  }
}

void strata_trim_allocator(strata_allocator* allocator) {
  if (IsGiven(allocator, "allocator", __func__, {})) RefOf(allocator).Trim();
}

strata_allocator* strata_create_snapshot_heap(const char* name, size_t budget) {
  strata_allocator* heap = Create<BareSnapshotHeap>({TextOf(name), budget});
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

strata_allocator* strata_begin_level_with(const strata_options* options) {
  return ToC(BeginLevel(options != nullptr ? OptionsOf(*options) : Options()));
}

void strata_end_level(const char* file, int line) { EndLevel({file, line}); }

strata_allocator* strata_level_stack(strata_allocator* level) {
  AllocatorBase* stack =
      level != nullptr ? BaseOf(level).level_stack.load(std::memory_order_acquire) : nullptr;
  return stack != nullptr ? ToC(AllocatorRef(*stack)) : nullptr;
}

strata_allocator* strata_resident() { return ToC(Resident()); }

strata_allocator* strata_frame() { return ToC(Frame()); }

strata_allocator* strata_double_frame() { return ToC(DoubleFrame()); }

void strata_end_frame() { EndFrame(); }

void strata_trim() { Trim(); }

void strata_prefault(size_t bytes) { Prefault(bytes); }

strata_stats strata_get_stats(strata_allocator* allocator) {
  return ToC(allocator != nullptr ? RefOf(allocator).GetStats() : TotalStats());
}

const char* strata_name(strata_allocator* allocator) {
  return IsGiven(allocator, "allocator", __func__, {}) ? BaseOf(allocator).name : "";
}

void strata_for_each_allocator(void (*visit)(strata_allocator* allocator, void* user), void* user) {
  if (visit != nullptr) ForEachAllocator([=](AllocatorRef each) { visit(ToC(each), user); });
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
