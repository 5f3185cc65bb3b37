// The C library's allocation functions and the global `new` and `delete`, which are all that the library
// exports.
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "service.hpp"
#include "strata/allocators/heap.hpp"

#if defined(STRATA_SHARED)
// The program's `STRATA_STATIC_MEMORY` belongs to the Strata that the program links.
extern "C" const std::span<std::byte> strata_linked_memory{};
#endif

namespace {

using namespace strata::detail;

// Where the shared Strata serves, this library's own copy has no page and no cache, so its inline paths miss.
STRATA_DETAIL_INLINE const MallocService& Service() noexcept {
  return STRATA_DETAIL_SHARED_SERVICE == nullptr ? kMallocService : *STRATA_DETAIL_SHARED_SERVICE();
}

STRATA_DETAIL_INLINE void* OrNoMemory(void* p) noexcept {
  if (p == nullptr) errno = ENOMEM;
  return p;
}

STRATA_DETAIL_INLINE void* Pop(std::size_t size, std::size_t align) noexcept {
  ThreadState* thread = ThisThread();
  return strata::kDebug ? nullptr : PopLocal(thread, thread->for_malloc, size, align);
}

STRATA_DETAIL_NOINLINE void* AllocSlowly(std::size_t size, std::size_t align, const void* caller) noexcept {
  return OrNoMemory(Service().alloc(size, align, caller));
}

STRATA_DETAIL_INLINE void* Allocate(std::size_t size, std::size_t align = kDefaultAlign) noexcept {
  if (void* p = Pop(size, align)) [[likely]] {
    return p;
  }
  return AllocSlowly(size, Max(align, kDefaultAlign), STRATA_DETAIL_CALLER());
}

STRATA_DETAIL_NOINLINE void ReleaseSlowly(void* p, Page* page, const void* caller) noexcept {
  if (p != nullptr && !PushToBatch(page, p)) Service().release(p, caller);
}

STRATA_DETAIL_INLINE void Release(void* p) noexcept {
  Page* page = nullptr;
  if (strata::kDebug || !FindNearPage(p, page) || !PushLocal(page, p)) [[unlikely]] {
    ReleaseSlowly(p, page, STRATA_DETAIL_CALLER());
  }
}

STRATA_DETAIL_INLINE void* Resize(void* p, std::size_t size) noexcept {
  if (p == nullptr) return Allocate(size);
  if (size != 0) return OrNoMemory(Service().resize(p, size, STRATA_DETAIL_CALLER()));
  Release(p);
  return nullptr;
}

// A count that overflows gives a size that is refused.
STRATA_DETAIL_INLINE std::size_t Total(std::size_t count, std::size_t size) noexcept {
  return __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}

void* Invalid() noexcept {
  errno = EINVAL;
  return nullptr;
}

std::size_t OsPage() noexcept { return static_cast<std::size_t>(getpagesize()); }

STRATA_DETAIL_NOINLINE void* NewSlowly(std::size_t size, std::size_t align, const void* caller) {
  for (;;) {
    if (void* p = Service().alloc(size, Max(align, kDefaultAlign), caller)) return p;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

template <std::invocable F>
STRATA_DETAIL_INLINE void* OrNull(F allocate) noexcept {
  try {
    return allocate();
  } catch (...) {
    return nullptr;
  }
}

template <class Info>
requires std::is_aggregate_v<Info> Info Summary(std::size_t most)
noexcept {
  const strata::Stats stats = Service().stats();
  using Field = decltype(Info::arena);
  Info info{};
  info.arena = static_cast<Field>(Min(stats.committed, most));
  info.uordblks = static_cast<Field>(Min(stats.used, most));
  info.fordblks = static_cast<Field>(Min(Excess(stats.committed, stats.used), most));
  return info;
}

// Another malloc may come first: the program's own, or this library's other variant.
__attribute__((constructor)) void Start(int /*count*/, char** /*arguments*/, char** environment) {
  void* (*volatile program_malloc)(std::size_t) = std::malloc;
  void* p = program_malloc(1);
  const bool in_use = Service().stats().blocks != 0;
  std::free(p);
  Service().start(environment, in_use);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
extern "C" {

void* malloc(std::size_t size) noexcept { return Allocate(size); }
void free(void* p) noexcept { Release(p); }
void cfree(void* p) noexcept { Release(p); }
void free_sized(void* p, std::size_t /*size*/) noexcept { Release(p); }
void free_aligned_sized(void* p, std::size_t /*align*/, std::size_t /*size*/) noexcept { Release(p); }

void* calloc(std::size_t count, std::size_t size) noexcept {
  size = Total(count, size);
  if (void* p = Pop(size, kDefaultAlign)) return std::memset(p, 0, size);
  return OrNoMemory(Service().alloc_zeroed(size, STRATA_DETAIL_CALLER()));
}

void* realloc(void* p, std::size_t size) noexcept { return Resize(p, size); }
void* reallocarray(void* p, std::size_t count, std::size_t size) noexcept {
  return Resize(p, Total(count, size));
}

void* aligned_alloc(std::size_t align, std::size_t size) noexcept {
  return IsPowerOfTwo(align) ? Allocate(size, align) : Invalid();
}

int posix_memalign(void** block, std::size_t align, std::size_t size) noexcept {
  if (!IsPowerOfTwo(align) || align < sizeof(void*)) return EINVAL;
  void* p = Service().alloc(size, Max(align, kDefaultAlign), STRATA_DETAIL_CALLER());
  if (p == nullptr) return ENOMEM;
  *block = p;
  return 0;
}

void* memalign(std::size_t align, std::size_t size) noexcept {
  return align <= SIZE_MAX / 2 + 1 ? Allocate(size, std::bit_ceil(align)) : Invalid();
}

void* valloc(std::size_t size) noexcept { return Allocate(size, OsPage()); }
void* pvalloc(std::size_t size) noexcept { return Allocate(RoundUp(Max(size, 1), OsPage()), OsPage()); }

std::size_t malloc_usable_size(void* p) noexcept { return p != nullptr ? Service().usable_size(p) : 0; }

// Whether any pages went back is not known, and "perhaps" is the safer answer.
int malloc_trim(std::size_t /*keep*/) noexcept {
  Service().trim();
  return 1;
}

// Its settings are all about glibc's own heap.
int mallopt(int /*setting*/, int /*value*/) noexcept { return 1; }

struct mallinfo mallinfo() noexcept {
  return Summary<struct mallinfo>(INT_MAX);
}
#if __GLIBC_PREREQ(2, 33)
struct mallinfo2 mallinfo2() noexcept {
  return Summary<struct mallinfo2>(SIZE_MAX);
}
#endif

void malloc_stats() noexcept {
  const strata::Stats stats = Service().stats();
  std::fprintf(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
               stats.committed, stats.used);
}

int malloc_info(int options, std::FILE* to) noexcept {
  if (options != 0) return Invalid(), -1;
  const strata::Stats stats = Service().stats();
  std::fprintf(to,
               "<malloc version=\"1\">\n<system type=\"current\" size=\"%zu\"/>\n"
               "<system type=\"max\" size=\"%zu\"/>\n</malloc>\n",
               stats.committed, stats.peak);
  return 0;
}

// For `presents.cpp`.
void strata_detail_presented() noexcept { Service().presented(); }

// Wrappers of malloc call these.
void* __libc_malloc(std::size_t size) noexcept { return Allocate(size); }
void __libc_free(void* p) noexcept { Release(p); }
void* __libc_realloc(void* p, std::size_t size) noexcept { return Resize(p, size); }
#if defined(__clang__)
#define STRATA_DETAIL_ALIAS(name) __attribute__((alias(#name)))
#else
#define STRATA_DETAIL_ALIAS(name) __attribute__((alias(#name), copy(name)))
#endif
void* __libc_calloc(std::size_t count, std::size_t size) noexcept STRATA_DETAIL_ALIAS(calloc);
void* __libc_memalign(std::size_t align, std::size_t size) noexcept STRATA_DETAIL_ALIAS(memalign);
void* __libc_valloc(std::size_t size) noexcept STRATA_DETAIL_ALIAS(valloc);
void* __libc_pvalloc(std::size_t size) noexcept STRATA_DETAIL_ALIAS(pvalloc);

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

void* operator new(std::size_t size) {
  void* p = Pop(size, kDefaultAlign);
  return p != nullptr ? p : NewSlowly(size, kDefaultAlign, STRATA_DETAIL_CALLER());
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  const auto align = static_cast<std::size_t>(alignment);
  void* p = Pop(size, align);
  return p != nullptr ? p : NewSlowly(size, align, STRATA_DETAIL_CALLER());
}

void operator delete(void* p) noexcept { Release(p); }
void operator delete(void* p, std::align_val_t /*align*/) noexcept { Release(p); }

// As the standard has it, the other forms call those four, which the program may have replaced on their own.
// clang-format off
using std::align_val_t, std::nothrow_t, std::size_t;
void* operator new[](size_t size) { return operator new(size); }
void* operator new[](size_t size, align_val_t align) { return operator new(size, align); }
void* operator new(size_t size, const nothrow_t&) noexcept { return OrNull([=] { return operator new(size); }); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return OrNull([=] { return operator new[](size); }); }
void* operator new(size_t size, align_val_t align, const nothrow_t&) noexcept {
  return OrNull([=] { return operator new(size, align); });
}
void* operator new[](size_t size, align_val_t align, const nothrow_t&) noexcept {
  return OrNull([=] { return operator new[](size, align); });
}
void operator delete[](void* p) noexcept { operator delete(p); }
void operator delete[](void* p, align_val_t align) noexcept { operator delete(p, align); }
void operator delete(void* p, size_t) noexcept { operator delete(p); }
void operator delete[](void* p, size_t) noexcept { operator delete[](p); }
void operator delete(void* p, size_t, align_val_t align) noexcept { operator delete(p, align); }
void operator delete[](void* p, size_t, align_val_t align) noexcept { operator delete[](p, align); }
void operator delete(void* p, const nothrow_t&) noexcept { operator delete(p); }
void operator delete[](void* p, const nothrow_t&) noexcept { operator delete[](p); }
void operator delete(void* p, align_val_t align, const nothrow_t&) noexcept { operator delete(p, align); }
void operator delete[](void* p, align_val_t align, const nothrow_t&) noexcept { operator delete[](p, align); }
// clang-format on
