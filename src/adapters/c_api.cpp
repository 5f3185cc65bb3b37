// The C API. A `strata_allocator` is an `AllocatorBase`.
#include <cstdio>
#include <optional>
#include <variant>

#include "core/lists.hpp"
#include "core/system.hpp"
#include "strata/core/registry.hpp"
#include "strata/debug/leaks.hpp"
#include "strata/runtime/config.hpp"
#include "strata/runtime/implicit.hpp"
#include "strata/runtime/level.hpp"
#include "strata/strata.h"

namespace {

using strata::AllocatorRef;
using strata::ErrorKind;
using strata::Site;
using strata::detail::AllocatorBase;
using strata::detail::Fault;

strata_allocator* ToC(AllocatorRef allocator) noexcept {
  return reinterpret_cast<strata_allocator*>(&strata::detail::Access::Base(allocator));
}

AllocatorBase& BaseOf(strata_allocator* allocator) noexcept {
  return *reinterpret_cast<AllocatorBase*>(allocator);
}

AllocatorRef RefOf(strata_allocator* allocator) noexcept { return AllocatorRef(BaseOf(allocator)); }

bool IsGiven(const void* argument, const char* what, const char* function, Site site) {
  if (argument != nullptr) return true;
  Fault(ErrorKind::kInvalidArgument, "", site)
      .Say("%s", function)
      .SaySite()
      .Say(" was given a null %s. Pass a valid one.", what)
      .Report();
  return false;
}

strata_leaks Summary(const strata::LeakReport& report) noexcept {
  return {report.tracked ? 1 : 0, report.blocks, report.bytes};
}

strata::LeakReport LeaksOf(strata_checkpoint from, strata_allocator* allocator) {
  return allocator != nullptr ? strata::LeaksSince({from}, RefOf(allocator)) : strata::LeaksSince({from});
}

// An allocator that C code owns.
struct Created {
  template <std::derived_from<strata::Heap> A>
  Created(std::in_place_type_t<A> type, const strata::Options& options)
      : allocator(type, options), handle(ToC(*std::get_if<A>(&allocator))) {}

  std::variant<strata::Heap, strata::Level> allocator;
  strata_allocator* handle;
  strata::detail::Links<Created> links;
};

// It shares the lock of the list of all allocators, which `fork` already takes care of.
constinit strata::detail::List<Created> g_created;

struct HoldCreated : strata::detail::Immovable {
  HoldCreated() noexcept { strata::detail::FreezeAllocators(); }
  ~HoldCreated() { strata::detail::ThawAllocators(false); }
};

template <std::derived_from<strata::Heap> A>
strata_allocator* Create(const char* name, size_t budget) noexcept {
  const strata::Options options{.name = name != nullptr ? name : "", .budget = budget};
  auto* created = strata::detail::NewBookkeeping<Created>(std::in_place_type<A>, options);
  if (created == nullptr) return nullptr;
  const HoldCreated hold;
  g_created.PushBack(created);
  return created->handle;
}

// Null if it is not on the list. `allocator` may be dead, so it is only compared.
Created* TakeCreated(const strata_allocator* allocator) noexcept {
  const HoldCreated hold;
  Created* created = g_created.Front();
  while (created != nullptr && created->handle != allocator) created = created->links.next;
  if (created != nullptr) g_created.Remove(created);
  return created;
}

// What a `strata_scope` holds. Leaving twice, or after a refused entry, finds it empty.
using OpenScope = std::optional<strata::Scope>;
static_assert(sizeof(OpenScope) <= sizeof(strata_scope));
static_assert(alignof(OpenScope) <= alignof(strata_scope));

}  // namespace

void* strata_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line) {
  return allocator != nullptr ? RefOf(allocator).Alloc(size, align, {file, line})
                              : strata::Alloc(size, align, {file, line});
}

void* strata_try_alloc(strata_allocator* allocator, size_t size, size_t align, const char* file, int line) {
  return allocator != nullptr ? RefOf(allocator).TryAlloc(size, align, {file, line})
                              : strata::TryAlloc(size, align, {file, line});
}

void* strata_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                          int line) {
  return allocator != nullptr ? RefOf(allocator).AllocZeroed(size, align, {file, line})
                              : strata::AllocZeroed(size, align, {file, line});
}

void* strata_try_alloc_zeroed(strata_allocator* allocator, size_t size, size_t align, const char* file,
                              int line) {
  return allocator != nullptr ? RefOf(allocator).TryAllocZeroed(size, align, {file, line})
                              : strata::TryAllocZeroed(size, align, {file, line});
}

void* strata_realloc(void* p, size_t size, size_t align, const char* file, int line) {
  return strata::Realloc(p, size, align, {file, line});
}

void* strata_try_realloc(void* p, size_t size, size_t align, const char* file, int line) {
  return strata::TryRealloc(p, size, align, {file, line});
}

void strata_free(void* p, const char* file, int line) { strata::Free(p, {file, line}); }

size_t strata_usable_size(const void* p) { return strata::UsableSize(p, {}); }

int strata_owns(strata_allocator* allocator, const void* p) {
  return (allocator != nullptr ? RefOf(allocator).Owns(p) : strata::Owns(p)) ? 1 : 0;
}

strata_allocator* strata_create_heap(const char* name, size_t budget) {
  return Create<strata::Heap>(name, budget);
}

strata_allocator* strata_create_level(const char* name, size_t budget) {
  return Create<strata::Level>(name, budget);
}

void strata_destroy(strata_allocator* allocator, const char* file, int line) {
  if (allocator == nullptr) return;
  if (Created* created = TakeCreated(allocator)) {
    strata::detail::DeleteBookkeeping(created);
    return;
  }
  Fault(ErrorKind::kInvalidArgument, "", {file, line})
      .Say("strata_destroy")
      .SaySite()
      .Say(" was given an allocator that is destroyed already, or is not from strata_create_heap or ")
      .Say("strata_create_level. End a begun level with strata_end_level.")
      .Report();
}

void strata_reset(strata_allocator* allocator, const char* file, int line) {
  if (IsGiven(allocator, "allocator", __func__, {file, line})) RefOf(allocator).Reset({file, line});
}

strata_allocator* strata_begin_level(const char* name) {
  return ToC(strata::BeginLevel(name != nullptr ? name : ""));
}

void strata_end_level(const char* file, int line) { strata::EndLevel({file, line}); }

strata_allocator* strata_level_stack(strata_allocator* level) {
  AllocatorBase* stack =
      level != nullptr ? BaseOf(level).level_stack.load(std::memory_order_acquire) : nullptr;
  return stack != nullptr ? ToC(AllocatorRef(*stack)) : nullptr;
}

strata_allocator* strata_resident() { return ToC(strata::Resident()); }

strata_allocator* strata_current() { return ToC(strata::Current()); }

void strata_enter(strata_scope* scope, strata_allocator* allocator, const char* file, int line) {
  const Site site(file, line);
  if (!IsGiven(scope, "scope", __func__, site)) return;
  auto* open = ::new (scope) OpenScope();
  if (IsGiven(allocator, "allocator", __func__, site)) open->emplace(RefOf(allocator), site);
}

void strata_leave(strata_scope* scope) {
  if (IsGiven(scope, "scope", __func__, {})) std::launder(reinterpret_cast<OpenScope*>(scope))->reset();
}

strata_allocator* strata_frame() { return ToC(strata::Frame()); }

strata_allocator* strata_double_frame() { return ToC(strata::DoubleFrame()); }

void strata_end_frame() { strata::EndFrame(); }

void strata_trim() { strata::Trim(); }

strata_stats strata_get_stats(strata_allocator* allocator) {
  const strata::Stats s = allocator != nullptr ? RefOf(allocator).GetStats() : strata::TotalStats();
  return {s.budget, s.committed, s.peak, s.used, s.blocks, s.peak_used, s.peak_blocks};
}

const char* strata_name(strata_allocator* allocator) {
  return IsGiven(allocator, "allocator", __func__, {}) ? BaseOf(allocator).name : "";
}

void strata_for_each_allocator(void (*visit)(strata_allocator* allocator, void* user), void* user) {
  if (visit != nullptr) strata::ForEachAllocator([=](AllocatorRef each) { visit(ToC(each), user); });
}

strata_checkpoint strata_take_checkpoint() { return strata::TakeCheckpoint().epoch; }

strata_leaks strata_leaks_since(strata_checkpoint from, strata_allocator* allocator,
                                void (*visit)(const strata_leak_site* site, void* user), void* user) {
  const strata::LeakReport report = LeaksOf(from, allocator);
  for (const strata::LeakSite& s : report.sites) {
    const strata_leak_site site{s.file.c_str(),      s.line,   s.type.c_str(),
                                s.allocator.c_str(), s.blocks, s.bytes};
    if (visit != nullptr) visit(&site, user);
  }
  return Summary(report);
}

strata_leaks strata_print_leaks_since(strata_checkpoint from, strata_allocator* allocator) {
  const strata::LeakReport report = LeaksOf(from, allocator);
  std::fputs(report.ToString().c_str(), stderr);
  return Summary(report);
}

void strata_mark_permanent(const void* p, const char* file, int line) {
  strata::MarkPermanent(p, {file, line});
}

strata_leaks strata_shutdown() { return Summary(strata::Shutdown()); }
