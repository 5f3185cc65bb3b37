// What Emscripten adds to POSIX.
#include <emscripten/heap.h>
#include <unistd.h>

#include "modules.hpp"
#include "os.hpp"
#include "posix/keep_errno.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_LINEAR_MEMORY
#define STRATA_DETAIL_HAS_MODULES

// The linker's names for the two ends of the static data.
extern "C" char __global_base, __data_end;  // NOLINT(bugprone-reserved-identifier)

namespace STRATA_DETAIL_NAMESPACE::detail::os {

// The limit is checked first, since `sbrk` aborts where the memory may not grow.
std::uintptr_t Extend(std::size_t bytes, std::size_t align) noexcept {
  const KeepErrno keep;
  const std::uintptr_t end = Address(sbrk(0));
  const std::size_t padding = (0 - end) & (align - 1);
  if (bytes > kMaxSize - align || padding + bytes > Excess(emscripten_get_heap_max(), end)) return 0;
  const std::uintptr_t start = Address(sbrk(static_cast<std::intptr_t>(padding + bytes)));
  return start != UINTPTR_MAX ? start + padding : 0;
}

#if !defined(__EMSCRIPTEN_PTHREADS__)
#define STRATA_DETAIL_HAS_FENCE
bool FenceAllThreads() noexcept { return true; }  // There is no other thread.
#endif

void FindModule(std::uintptr_t /*address*/, FunctionRef<void(Module, std::uintptr_t)> /*found*/) noexcept {}

bool IsStatic(const void* p) noexcept {
  return Address(p) - Address(&__global_base) < Address(&__data_end) - Address(&__global_base);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
