// The rest of the platform header, for POSIX systems other than Linux.
#include <sys/mman.h>

#include <ctime>

#include "descriptor.hpp"
#include "strata/platform.hpp"

namespace strata::platform {

// MADV_DONTNEED is only a hint here, and on macOS even MADV_FREE leaves the footprint as it was.
bool Discard(void* memory, std::size_t bytes) noexcept {
  const detail::KeepErrno keep;
  return mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

void Sleep(std::uint32_t microseconds) noexcept {
  const detail::os::Undisturbed undisturbed;
  const timespec pause{0, static_cast<long>(microseconds) * 1000};
  nanosleep(&pause, nullptr);
}

void Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept { word.wait(value); }

void Wake(std::atomic<std::uint32_t>& word) noexcept { word.notify_one(); }

}  // namespace strata::platform
