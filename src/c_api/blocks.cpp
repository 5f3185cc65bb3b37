// The C API for blocks, and for the scopes and fibers that decide where they go.

#include "c_api.hpp"
#include "strata/allocators/for_each_block.hpp"
#include "strata/runtime/fiber.hpp"
#include "strata/runtime/implicit.hpp"
#include "strata/runtime/level.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// What a `strata_scope` holds. Leaving twice, or after a refused entry, finds it empty.
using OpenScope = std::optional<Scope>;
static_assert(sizeof(OpenScope) <= sizeof(strata_scope));
static_assert(alignof(OpenScope) <= alignof(strata_scope));

// A `strata_fiber_state` holds the bytes of a `FiberState`, which are all zero in an empty one.
static_assert(sizeof(FiberState) <= sizeof(strata_fiber_state));
static_assert(alignof(FiberState) <= alignof(strata_fiber_state));

FiberState& StateOf(strata_fiber_state* state) noexcept {
  return *std::launder(reinterpret_cast<FiberState*>(state));
}

}  // namespace

extern "C" {

void* strata_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line) {
  return allocator != nullptr ? RefOf(allocator).Alloc(size, align, {file, line})
                              : Alloc(size, align, {file, line});
}

void* strata_try_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line) {
  return allocator != nullptr ? RefOf(allocator).TryAlloc(size, align, {file, line})
                              : TryAlloc(size, align, {file, line});
}

void* strata_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                          int line) {
  return allocator != nullptr ? RefOf(allocator).AllocZeroed(size, align, {file, line})
                              : AllocZeroed(size, align, {file, line});
}

void* strata_try_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                              int line) {
  return allocator != nullptr ? RefOf(allocator).TryAllocZeroed(size, align, {file, line})
                              : TryAllocZeroed(size, align, {file, line});
}

void* strata_realloc(void* p, size_t size, size_t align, const char* file, int line) {
  return Realloc(p, size, align, {file, line});
}

void* strata_try_realloc(void* p, size_t size, size_t align, const char* file, int line) {
  return TryRealloc(p, size, align, {file, line});
}

void strata_free(void* p, const char* file, int line) { Free(p, {file, line}); }

size_t strata_usable_size(const void* p) { return UsableSize(p, {}); }

void* strata_realloc_in(strata_allocator* allocator, void* p, size_t size, size_t align, const char* file,
                        int line) {
  return IsGiven(allocator, "allocator", __func__, {file, line})
             ? RefOf(allocator).Realloc(p, size, align, {file, line})
             : nullptr;
}

void* strata_try_realloc_in(strata_allocator* allocator, void* p, size_t size, size_t align, const char* file,
                            int line) {
  return IsGiven(allocator, "allocator", __func__, {file, line})
             ? RefOf(allocator).TryRealloc(p, size, align, {file, line})
             : nullptr;
}

void strata_free_in(strata_allocator* allocator, void* p, const char* file, int line) {
  if (IsGiven(allocator, "allocator", __func__, {file, line})) RefOf(allocator).Free(p, {file, line});
}

size_t strata_usable_size_in(strata_allocator* allocator, const void* p) {
  return IsGiven(allocator, "allocator", __func__, {}) ? RefOf(allocator).UsableSize(p, {}) : 0;
}

int strata_owns(strata_allocator* allocator, const void* p) {
  return (allocator != nullptr ? RefOf(allocator).Owns(p) : Owns(p)) ? 1 : 0;
}

void strata_for_each_block(strata_allocator* allocator,
                           void (*visit)(void* block, size_t usable_size, void* user), void* user) {
  if (!IsGiven(allocator, "allocator", __func__, {}) || visit == nullptr) return;
  ForEachBlock(RefOf(allocator), [=](void* block, size_t size) { visit(block, size, user); }, {});
}

strata_allocator* strata_current() { return ToC(Current()); }

void strata_enter(strata_scope* scope, strata_allocator* allocator, const char* file, int line) {
  const Site site(file, line);
  if (!IsGiven(scope, "scope", __func__, site)) return;
  auto* open = ::new (scope) OpenScope();
  if (IsGiven(allocator, "allocator", __func__, site)) open->emplace(RefOf(allocator), site);
}

void strata_leave(strata_scope* scope) {
  if (IsGiven(scope, "scope", __func__, {})) std::launder(reinterpret_cast<OpenScope*>(scope))->reset();
}

void strata_swap_fiber_state(strata_fiber_state* state) {
  if (IsGiven(state, "state", __func__, {})) SwapFiberState(StateOf(state));
}

void strata_end_fiber_state(strata_fiber_state* state) {
  if (IsGiven(state, "state", __func__, {})) const FiberState ending = std::move(StateOf(state));
}

}  // extern "C"
}  // namespace STRATA_DETAIL_NAMESPACE::detail
