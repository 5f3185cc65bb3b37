// The rest of the platform header on Linux and Android, and the end of a process there. Waits are raw system
// calls: the C library's are cancellation points, and a cancelled thread would unwind through held locks.
#include <link.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#if defined(__ANDROID__)
#include <android/api-level.h>
#endif

#include <cstdlib>

#include "../os.hpp"
#include "../posix/keep_errno.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_FENCE
#define STRATA_DETAIL_HAS_UNLOAD

namespace strata::platform {

bool Discard(void* memory, std::size_t bytes) noexcept {
  const detail::KeepErrno keep;
  return madvise(memory, bytes, MADV_DONTNEED) == 0;
}

void Sleep(std::uint32_t microseconds) noexcept {
  const detail::KeepErrno keep;
  const long pause[] = {
      0, static_cast<long>(microseconds) * 1000};  // The kernel's timespec, whatever time_t is.
  syscall(SYS_nanosleep, pause, nullptr);
}

void Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept {
  const detail::KeepErrno keep;
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void Wake(std::atomic<std::uint32_t>& word) noexcept {
  const detail::KeepErrno keep;
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

}  // namespace strata::platform

namespace STRATA_DETAIL_NAMESPACE::detail::os {

bool FenceAllThreads() noexcept {
#if defined(__ANDROID__)
  // An older system's filter may kill the process for the call.
  if (android_get_device_api_level() < 29) return false;
#endif
  const KeepErrno keep;
  const auto run = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  return run(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (run(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && run(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

bool IsLastToUnload() noexcept {
#if defined(STRATA_SHARED)
  return true;
#else
  // The first module is the program.
  static constinit char own = 0;
  const auto holds_this_code = [](dl_phdr_info* module, std::size_t /*size*/, void* /*data*/) {
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const std::uintptr_t begin = module->dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_LOAD && Address(&own) - begin < segment.p_memsz) return 1;
    }
    return -1;
  };
  return dl_iterate_phdr(holds_this_code, nullptr) == 1;
#endif
}

void FinishStaticDestructors() noexcept {}

#if defined(__GLIBC__)
#define STRATA_DETAIL_HAS_LATE_EXIT
// glibc runs the modules' destructors from an exit handler, and after it any that were registered meanwhile.
bool RunAfterAllModules(void (*function)()) noexcept {
  return on_exit([](int /*status*/, void* run) { reinterpret_cast<void (*)()>(run)(); },
                 reinterpret_cast<void*>(function)) == 0;
}

// glibc lets a handler call `exit`, and runs the handlers that are left, such as that of a preloaded Strata.
void ChangeExitStatus(int status) { std::exit(status); }
#endif

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
