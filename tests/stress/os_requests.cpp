#include "stress/os_requests.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace strata_test {
namespace {

constinit std::atomic<std::size_t> g_memory_requests = 0;
constinit std::atomic<std::size_t> g_requests = 0;
constinit std::atomic<std::size_t> g_first_to_fail = 0;
constinit std::atomic<std::size_t> g_count_to_fail = 0;
constinit std::atomic<std::size_t> g_failed = 0;
constinit std::atomic<bool> g_small_regions = false;
constinit std::atomic<int> g_skipped_seconds = 0;
// A sanitizer's runtime is linked through the same wrappers. Its keys are made before a failure is planned.
constinit std::atomic<bool> g_planned = false;
constinit std::atomic<const pthread_key_t*> g_stratas_key = nullptr;

[[nodiscard]] bool Fails() noexcept {
  const std::size_t number = g_requests++;
  if (number < g_first_to_fail || number - g_first_to_fail >= g_count_to_fail) return false;
  ++g_failed;
  errno = ENOMEM;
  return true;
}

std::function<bool(Call, void*, std::size_t)>* g_watch = nullptr;

[[nodiscard]] bool Refused(Call call, void* at, std::size_t bytes) noexcept {
  if (g_watch == nullptr || (*g_watch)(call, at, bytes)) return Fails();
  errno = EINVAL;
  return true;
}

[[nodiscard]] bool MemoryFails(Call call = Call::kOther, void* at = nullptr, std::size_t bytes = 0) noexcept {
  ++g_memory_requests;
  return Refused(call, at, bytes);
}

}  // namespace

std::size_t MemoryRequests() noexcept { return g_memory_requests; }

void WatchRequests(std::function<bool(Call, void*, std::size_t)> watch) {
  static std::function<bool(Call, void*, std::size_t)> kept;
  kept = std::move(watch);
  g_watch = kept != nullptr ? &kept : nullptr;
}

void FailRequests(std::size_t skip, std::size_t count) noexcept {
  g_first_to_fail = g_requests + skip;
  g_count_to_fail = count;
  g_planned = true;
}

void StopFailing() noexcept { g_count_to_fail = 0; }

std::size_t FailedRequests() noexcept { return g_failed; }

void SkipSeconds(int seconds) noexcept { g_skipped_seconds += seconds; }

void UseSmallRegions() noexcept { g_small_regions = true; }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;
decltype(mprotect) __real_mprotect;
decltype(madvise) __real_madvise;
decltype(mremap) __real_mremap;
decltype(clock_gettime) __real_clock_gettime;
decltype(pthread_key_create) __real_pthread_key_create;
int __real_pthread_setspecific(pthread_key_t key, const void* value);
int __real_getrlimit(int resource, rlimit* limit);
long __real_syscall(long number, ...);

void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) {
  return MemoryFails() ? MAP_FAILED
                       : __real_mmap(g_small_regions && access == PROT_NONE ? nullptr : at, bytes, access,
                                     flags, file, offset);
}

int __wrap_munmap(void* at, std::size_t bytes) { return MemoryFails() ? -1 : __real_munmap(at, bytes); }

int __wrap_mprotect(void* at, std::size_t bytes, int access) {
  return MemoryFails() ? -1 : __real_mprotect(at, bytes, access);
}

int __wrap_madvise(void* at, std::size_t bytes, int advice) {
  const Call call = advice == MADV_DONTNEED     ? Call::kDiscard
                    : advice == MADV_HUGEPAGE   ? Call::kAskHuge
                    : advice == MADV_NOHUGEPAGE ? Call::kForbidHuge
                                                : Call::kOther;
  return MemoryFails(call, at, bytes) ? -1 : __real_madvise(at, bytes, advice);
}

void* __wrap_mremap(void* at, std::size_t bytes, std::size_t new_bytes, int flags, void* to) {
  return MemoryFails(Call::kMove, at, bytes) ? MAP_FAILED : __real_mremap(at, bytes, new_bytes, flags, to);
}

int __wrap_pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  const int result = Fails() ? EAGAIN : __real_pthread_key_create(key, destructor);
  if (result == 0 && g_planned) g_stratas_key = key;
  return result;
}

// Clearing a value needs no memory, so it cannot fail.
int __wrap_pthread_setspecific(pthread_key_t key, const void* value) {
  const bool is_stratas = g_stratas_key != nullptr && *g_stratas_key == key;
  return is_stratas && value != nullptr && Fails() ? ENOMEM : __real_pthread_setspecific(key, value);
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  return number == SYS_membarrier && Refused(Call::kFence, nullptr, 0)
             ? -1
             : __real_syscall(number, a, b, c, d, e, f);
}

int __wrap_clock_gettime(clockid_t clock, timespec* now) {
  const int result = __real_clock_gettime(clock, now);
  if (clock == CLOCK_MONOTONIC_COARSE) now->tv_sec += g_skipped_seconds;
  return result;
}

int __wrap_getrlimit(int resource, rlimit* limit) {
  const int result = __real_getrlimit(resource, limit);
  if (resource == RLIMIT_AS && g_small_regions) limit->rlim_cur = rlim_t{128} << 20;
  return result;
}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace strata_test
