// The C library's allocation functions. The program's own C++ runtime builds `new` and `delete` on them.

#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "neighbours.hpp"
#include "serving.hpp"
#include "strata/allocators/heap.hpp"

#if defined(STRATA_SHARED)
// The program's `STRATA_STATIC_MEMORY` belongs to the Strata that the program links.
extern "C" const std::span<std::byte> strata_linked_memory{};
#endif

namespace {

using namespace strata::detail;

constinit OtherAllocator g_other;

bool IsOthers(const void* p) noexcept { return g_other.free != nullptr && !Service().owns(p); }

// `fprintf` is a cancellation point, which none of these functions may be.
void PrintSizes(std::FILE* to, const char* format, std::size_t first, std::size_t second) noexcept {
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  std::fprintf(to, format, first, second);
  pthread_setcancelstate(state, &state);
}

STRATA_DETAIL_INLINE void* OrNoMemory(void* p) noexcept {
  if (p == nullptr) errno = ENOMEM;
  return p;
}

STRATA_DETAIL_INLINE void* Pop(std::size_t size, std::size_t align) noexcept {
  ThreadState* thread = ThisThread();
  return strata::kDebug ? nullptr : PopLocal(thread, thread->for_malloc, size, align);
}

STRATA_DETAIL_NOINLINE void* AllocSlowly(std::size_t size, std::size_t align, MallocCall call) noexcept {
  return OrNoMemory(Service().alloc(size, align, call));
}

STRATA_DETAIL_INLINE void* Allocate(MallocName name, std::size_t size,
                                    std::size_t align = kDefaultAlign) noexcept {
  if (void* p = Pop(size, align)) [[likely]] {
    return p;
  }
  return AllocSlowly(size, Max(align, kDefaultAlign), {STRATA_DETAIL_CALLER(), name});
}

STRATA_DETAIL_NOINLINE void ReleaseSlowly(void* p, Page* page, const void* caller) noexcept {
  if (p == nullptr || PushAfterMiss(page, p)) return;
  IsOthers(p) ? g_other.free(p) : Service().release(p, caller);
}

STRATA_DETAIL_INLINE void Release(void* p) noexcept {
  Page* page = nullptr;
  if (strata::kDebug || !FindNearPage(p, page) || !PushLocal(page, p)) [[unlikely]] {
    ReleaseSlowly(p, page, STRATA_DETAIL_CALLER());
  }
}

STRATA_DETAIL_INLINE void* Resize(void* p, std::size_t size) noexcept {
  if (p == nullptr) return Allocate(MallocName::kRealloc, size);
  if (IsOthers(p)) return g_other.realloc(p, size);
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
  if (in_use) g_other = FindOtherAllocator();
  if (in_use) RedirectCLibrary();
  Service().start(environment, in_use, g_other.path);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
extern "C" {

void* malloc(std::size_t size) noexcept { return Allocate(MallocName::kMalloc, size); }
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
  return IsPowerOfTwo(align) ? Allocate(MallocName::kAlignedAlloc, size, align) : Invalid();
}

int posix_memalign(void** block, std::size_t align, std::size_t size) noexcept {
  if (!IsPowerOfTwo(align) || align < sizeof(void*)) return EINVAL;
  void* p = Pop(size, align);
  if (p == nullptr)
    p = Service().alloc(size, Max(align, kDefaultAlign),
                        {STRATA_DETAIL_CALLER(), MallocName::kPosixMemalign});
  if (OrNoMemory(p) == nullptr) return ENOMEM;  // Against POSIX, glibc sets `errno` too.
  *block = p;
  return 0;
}

void* memalign(std::size_t align, std::size_t size) noexcept {
  return align <= SIZE_MAX / 2 + 1 ? Allocate(MallocName::kMemalign, size, std::bit_ceil(align)) : Invalid();
}

void* valloc(std::size_t size) noexcept { return Allocate(MallocName::kValloc, size, OsPage()); }
void* pvalloc(std::size_t size) noexcept {
  return Allocate(MallocName::kValloc, RoundUp(Max(size, 1), OsPage()), OsPage());
}

std::size_t malloc_usable_size(void* p) noexcept {
  return p == nullptr                                    ? 0
         : IsOthers(p) && g_other.usable_size != nullptr ? g_other.usable_size(p)
                                                         : Service().usable_size(p);
}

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
  PrintSizes(stderr, "Total (incl. mmap):\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
             stats.committed, stats.used);
}

int malloc_info(int options, std::FILE* to) noexcept {
  if (options != 0) return Invalid(), -1;
  const strata::Stats stats = Service().stats();
  PrintSizes(to,
             "<malloc version=\"1\">\n<system type=\"current\" size=\"%zu\"/>\n"
             "<system type=\"max\" size=\"%zu\"/>\n</malloc>\n",
             stats.committed, stats.peak);
  return 0;
}

// For `presents.cpp`.
void strata_detail_presented() noexcept { Service().presented(); }

// Wrappers of malloc call these.
void* __libc_malloc(std::size_t size) noexcept { return Allocate(MallocName::kMalloc, size); }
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
