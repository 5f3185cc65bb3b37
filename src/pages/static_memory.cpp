#include "strata/pages/static_memory.hpp"

#include "os/os.hpp"

#if defined(STRATA_SHARED) && defined(__ELF__)
extern "C" __attribute__((weak)) const std::span<std::byte> strata_linked_memory;
#endif

STRATA_DETAIL_BEGIN
namespace detail {

#if defined(__APPLE__)
// A dylib's calls reach the program's definition only if its own is weak.
__attribute__((weak)) std::span<std::byte> LinkedMemory() noexcept { return {}; }
#elif defined(STRATA_SHARED) && defined(__ELF__)
std::span<std::byte> LinkedMemory() noexcept {
  return &strata_linked_memory != nullptr ? strata_linked_memory : std::span<std::byte>();
}
#elif defined(STRATA_SHARED) && defined(_WIN32)
std::span<std::byte> LinkedMemory() noexcept { return os::ProgramMemory(); }
#else
std::span<std::byte> LinkedMemory() noexcept { return {}; }
#endif

}  // namespace detail
STRATA_DETAIL_END
